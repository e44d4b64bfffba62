// What is shown: a game, a viewer (a seat, or null for all hands) and one of the viewer's stops.
// The stops are the indices of the frames that the viewer may see.

const { games, coach, legend, total } = JSON.parse($("data").textContent);
const PLAY_INTERVAL = 900, MOST_ROUND_NUMBERS = 12, SPAN_STEP = 50;
// Browsers refuse an address that changes too often.
const ADDRESS_INTERVAL = 150;
let game, viewer, stops, stop, entries, timer = null, addressTimer = null;
let decisions, mistakes, deals; // places among the stops
let chances; // for each seat that has any, all its [place, chance of winning]
let span; // the places that the slider and the chart cover

const maySee = (seat) => viewer === null || viewer === seat;
// A seat's view holds nothing of the future. With all hands open, the whole game counts as past.
const isPast = (place) => viewer === null || place <= stop;
const personOf = ({ names }) => (names.includes("you") ? names.indexOf("you") : null);
const frameAt = (place) => game.frames[stops[place]];
const seatOrNull = (text) => (/^\d+$/.test(text ?? "") && Number(text) < game.names.length ? Number(text) : null);

function chooseGame(number, view, step) {
  game = games.find((each) => each.number === number) ?? games[0];
  const held = games.length > 1 ? `games ${games[0].number} to ${games.at(-1).number}` : `game ${game.number}`;
  const isMissing = !Number.isNaN(number) && number !== game.number;
  $("note").hidden = !isMissing && (games.length === 1 || games.length === total);
  $("note").textContent = `${isMissing ? `Game ${number} is not on this page. ` : ""}This page holds ${held} of ${total}.`
    + (games.length < total ? ` For another: uno replay RECORD --game ${isMissing && number <= total ? number : "N"}` : "");
  document.title = `${tableTitle(game)}, game ${game.number} · UNO ${coach === null ? "replay" : "review"}`;
  $("view").replaceChildren(html("option", { value: "" }, "All hands open"),
    ...game.names.map((name, seat) => html("option", { value: seat }, `As ${name} saw it`)));
  setPlaying(false);
  setViewer(seatOrNull(view));
  goTo(step);
}

// A seat's view leaves out the frames in which another seat decides about a hidden card.
function setViewer(seat) {
  viewer = seat;
  $("view").value = seat ?? "";
  showHeader(game, seat === null ? ` · seed ${game.seed}` : "");
  $("game").replaceChildren(...games.map((each) => html("option", { value: each.number },
    `Game ${each.number}${seat === null ? `: ${whoWon(each, each.frames.at(-1).winners, personOf(each))}` : ""}`)));
  [$("game").value, $("game").hidden] = [game.number, games.length === 1];
  stops = game.frames.flatMap((each, place) => (each.hiddenFrom.includes(seat) ? [] : [place]));
  entries = stops.map((last, place) => {
    const frames = game.frames.slice(place ? stops[place - 1] + 1 : 0, last + 1);
    const lines = frames.flatMap((each) => each.events).map(([open, secret, knower, detailOf]) => [secret !== null && maySee(knower) ? secret : open, detailOf]);
    const mover = frames.find((each) => each.mover !== null)?.mover ?? null;
    return { lines: lines.filter(([words]) => words !== null), mover, flights: frames.flatMap((each) => each.flights) };
  });
  const places = [...stops.keys()], own = places.filter((place) => maySee(frameAt(place).seat));
  deals = places.filter((place) => place && frameAt(place - 1).roundWinner !== undefined);
  decisions = own.filter((place) => frameAt(place).verdict);
  mistakes = decisions.filter((place) => frameAt(place).verdict.mark).sort((a, b) => frameAt(b).verdict.mark.cost - frameAt(a).verdict.mark.cost);
  chances = game.names.map((_, mover) => ({
    seat: mover, all: own.filter((place) => frameAt(place).seat === mover && "chance" in frameAt(place)).map((place) => [place, frameAt(place).chance]),
  })).filter(({ all }) => all.length);
  $("log").replaceChildren();
}

function chooseViewer(seat) {
  const frame = stops[stop];
  setViewer(seat);
  goTo(stops.findIndex((place) => place >= frame));
}

function goTo(place, isDragged = false) {
  const last = stops.length - 1;
  stop = Math.max(0, Math.min(last, Math.round(place) || 0));
  // The game's length would tell a seat how soon it ends, so there the slider grows as it is used.
  if (!isDragged) span = viewer === null || stop === last ? last : SPAN_STEP * (Math.floor(stop / SPAN_STEP) + 1);
  [$("slider").max, $("slider").value] = [span, stop];
  $("counter").textContent = viewer === null ? `${stop} / ${last}` : `step ${stop}`;
  $("mistake").disabled = viewer === null && !mistakes.length;
  const frame = frameAt(stop);
  const faces = (seat) => (maySee(seat) ? frame.hands[seat] : frame.known.find(([by, owner]) => by === viewer && owner === seat)?.[2] ?? []);
  const { table, own } = tableParts(game, frame, viewer ?? personOf(game), faces, [entries[stop]]);
  draw($("table"), [...table.children]);
  draw($("dock"), own);
  showDecision(frame);
  if (coach !== null) showMistakes(mistakes.filter(isPast));
  showMarks();
  showLog();
  showChances();
  cueScrolling();
  if (stop === last) setPlaying(false);
  if (addressTimer === null) writeAddress();
}

function stepOn() {
  if (stop === stops.length - 1) return;
  goTo(stop + 1);
  fly(game, entries[stop].flights);
}

// Stops the playing, and scrolls back to the table and the decision from wherever the list was.
function jumpTo(place) {
  setPlaying(false);
  goTo(place);
  for (const part of [window, document.querySelector("aside")]) part.scrollTo(0, 0);
}

function writeAddress() {
  const address = `#game=${game.number}&step=${stop}${viewer === null ? "" : `&view=${viewer}`}`;
  addressTimer = address === location.hash ? null : setTimeout(writeAddress, ADDRESS_INTERVAL);
  if (addressTimer !== null) history.replaceState(null, "", address);
}

// The newest stop comes first, and its events stand in the order in which they happened.
function showLog() {
  const log = $("log");
  for (let place = log.childElementCount; place > stop + 1; place--) log.firstChild.remove();
  for (let place = log.childElementCount; place <= stop; place++) log.prepend(html("li", { value: place }, entryParts(game, entries[place])));
  log.scrollTop = 0;
}

function showMarks() {
  const mark = (kind, place, title, words) => html("button", { class: kind, value: place, style: `left:${(100 * place) / span}%`, tabindex: -1, title }, words);
  const rounds = deals.filter(isPast), every = Math.ceil(rounds.length / Math.min(MOST_ROUND_NUMBERS, $("slider").clientWidth / 24));
  draw($("marks"), rounds.map((place, count) => mark("round", place, `Round ${count + 2}`, count % every ? null : String(count + 2))),
    mistakes.filter(isPast).slice(0, MOST_MARKED).toReversed().map((place) => mark("mistake", place, mistakeWords(place), null)));
}

function setPlaying(playing) {
  clearInterval(timer);
  timer = playing ? setInterval(stepOn, PLAY_INTERVAL) : null;
  $("play").setAttribute("aria-pressed", playing);
  $("play").querySelector("use").setAttribute("href", playing ? "#stop" : "#start");
}

// After the last one, open hands begin again, and a seat's view goes on to the end.
function nextMistake() {
  const inOrder = mistakes.toSorted((a, b) => a - b);
  if (coach !== null) jumpTo(inOrder.find((place) => place > stop) ?? (viewer === null ? inOrder[0] ?? stop : stops.length - 1));
}

const commands = {
  first: () => goTo(0),
  back: () => goTo(stop - 1),
  next: stepOn,
  last: () => goTo(stops.length - 1),
  mistake: nextMistake,
  play: () => {
    if (stop === stops.length - 1) goTo(0);
    setPlaying(timer === null);
  },
};
const KEYS = {
  arrowleft: commands.back, arrowright: commands.next, home: commands.first, end: commands.last, " ": commands.play, m: commands.mistake,
  v: () => chooseViewer(viewer === game.names.length - 1 ? null : (viewer ?? -1) + 1),
};

function readAddress(url) {
  const address = new URLSearchParams(new URL(url).hash.slice(1));
  chooseGame(parseInt(address.get("game")), address.get("view"), Number(address.get("step")));
}

for (const [id, command] of Object.entries(commands)) $(id).onclick = command;
// The keys do what the footer says wherever the focus is. Enter still presses a button.
document.onkeydown = document.onkeyup = (event) => {
  const command = KEYS[event.key.toLowerCase()];
  if (!command || $("list").open || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (event.type === "keydown") command();
};
$("show-rules").onclick = () => openRules(game);
$("slider").oninput = () => goTo($("slider").valueAsNumber, true);
$("slider").onchange = () => goTo(stop);
$("view").onchange = () => chooseViewer(seatOrNull($("view").value));
$("game").onchange = () => chooseGame(Number($("game").value), $("view").value, 0);
$("log").onclick = (event) => event.target.tagName === "LI" && goTo(event.target.value);
$("marks").onclick = $("mistakes").onclick = (event) => {
  const chosen = event.target.closest("button");
  if (chosen) jumpTo(Number(chosen.value));
};
$("chart").onclick = (event) => {
  const { left, width } = $("chart").getBoundingClientRect();
  goTo(Number(event.target.dataset.stop ?? ((event.clientX - left - CHART_LEFT) / (width - CHART_LEFT - CHART_RIGHT)) * span));
};
window.onhashchange = (event) => readAddress(event.newURL);
window.onresize = () => goTo(stop);
readAddress(location.href);
