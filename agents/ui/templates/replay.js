// What is shown: a game, a viewer (a seat, or null for all hands) and one of the viewer's stops.
// The stops are the indices of the frames that the viewer may see.

const { games, coach, total } = JSON.parse($("data").textContent);
const PLAY_INTERVAL = 900, MOST_MARKED = 10, MOST_ROUND_NUMBERS = 12;
// Browsers refuse an address that changes too often.
const ADDRESS_INTERVAL = 150;
let game, viewer, stops, entries, mistakes, stop, timer = null, addressTimer = null;

const maySee = (seat) => viewer === null || viewer === seat;
const frameAt = (place) => game.frames[stops[place]];
const points = (share) => (100 * share).toFixed(1);
const wordsOf = (frame, name) => frame.options.find((option) => option.name === name).words;
const seatOrNull = (text) => (/^\d+$/.test(text ?? "") && Number(text) < game.names.length ? Number(text) : null);

function chooseGame(number, view, step) {
  game = games.find((each) => each.number === number) ?? games[0];
  const held = games.length > 1 ? `games ${games[0].number} to ${games.at(-1).number}` : `game ${game.number}`;
  const isMissing = !Number.isNaN(number) && number !== game.number;
  $("note").hidden = !isMissing && (games.length === 1 || games.length === total);
  $("note").textContent = `${isMissing ? `Game ${number} is not on this page. ` : ""}This page holds ${held} of ${total}.`
    + (games.length < total ? ` For another: uno replay RECORD --game ${isMissing && number <= total ? number : "N"}` : "");
  $("title").textContent = tableTitle(game);
  document.title = `${tableTitle(game)}, game ${game.number} · UNO ${coach === null ? "replay" : "review"}`;
  $("view").replaceChildren(html("option", { value: "" }, "All hands open"),
    ...game.names.map((name, seat) => html("option", { value: seat }, `Seat ${seat}: ${name}`)));
  setPlaying(false);
  setViewer(seatOrNull(view));
  goTo(step);
}

// A seat's view leaves out the frames in which another seat decides about a hidden card.
function setViewer(seat) {
  viewer = seat;
  $("view").value = seat ?? "";
  $("rules").textContent = $("rules").title = game.rules + (seat === null ? `, seed ${game.seed}` : "");
  $("game").replaceChildren(...games.map((each) => html("option", { value: each.number },
    seat === null ? `${each.number}: ${whoWon(each, each.frames.at(-1).winners)}` : String(each.number))));
  $("game").value = game.number;
  stops = game.frames.flatMap((each, place) => (each.hiddenFrom.includes(seat) ? [] : [place]));
  entries = stops.map((last, place) => {
    const frames = game.frames.slice(place ? stops[place - 1] + 1 : 0, last + 1);
    const lines = frames.flatMap((each) => each.events).map(([open, secret, knower]) => (secret !== null && maySee(knower) ? secret : open));
    const mover = frames.findLast((each) => each.mover !== null)?.mover ?? null;
    return { lines: lines.filter((line) => line !== null), mover, flights: frames.flatMap((each) => each.flights) };
  });
  mistakes = stops.map((_, place) => place).filter((place) => maySee(frameAt(place).seat) && frameAt(place).verdict?.cost)
    .sort((a, b) => frameAt(b).verdict.cost - frameAt(a).verdict.cost);
  $("slider").max = stops.length - 1;
  $("log").replaceChildren();
  showMarks();
  showReview();
}

function chooseViewer(seat) {
  const frame = stops[stop];
  setViewer(seat);
  goTo(stops.findIndex((place) => place >= frame));
}

function goTo(place) {
  stop = Math.max(0, Math.min(stops.length - 1, Math.round(place) || 0));
  const frame = frameAt(stop);
  const faces = (seat) => (maySee(seat) ? frame.hands[seat] : frame.known.find(([by, owner]) => by === viewer && owner === seat)?.[2] ?? []);
  $("slider").value = stop;
  $("counter").textContent = `${stop} / ${stops.length - 1}`;
  showTable(game, frame, viewer, faces, [entries[stop]]);
  showDecision(frame);
  showLog();
  showChances();
  for (const each of $("mistakes").querySelectorAll("button")) each.setAttribute("aria-current", Number(each.value) === stop);
  if (stop === stops.length - 1) setPlaying(false);
  if (addressTimer === null) writeAddress();
}

function stepOn() {
  if (stop === stops.length - 1) return;
  goTo(stop + 1);
  fly(game, entries[stop].flights);
}

function writeAddress() {
  const address = `#game=${game.number}&step=${stop}${viewer === null ? "" : `&view=${viewer}`}`;
  addressTimer = address === location.hash ? null : setTimeout(writeAddress, ADDRESS_INTERVAL);
  if (addressTimer !== null) history.replaceState(null, "", address);
}

function verdictLine(frame) {
  const { cost, margin, best } = frame.verdict;
  const words = cost !== null ? `This cost ${points(cost)} ± ${points(margin)} points beside the best move, ${wordsOf(frame, best)}.`
    : best === frame.taken ? "This was the best move." : "No other move is clearly better.";
  return html("p", { id: "verdict", class: cost === null ? "" : "costly" }, words);
}

// The chosen move comes first, so that it is in sight however many there are.
function optionRows(frame) {
  const rank = (option) => (option.name === frame.taken ? 2 : option.chance ?? option.share ?? 0);
  const [{ share, chance }] = frame.options;
  const rows = frame.options.toSorted((a, b) => rank(b) - rank(a)).map((option) => {
    const isTaken = option.name === frame.taken, isBest = frame.verdict?.cost && option.name === frame.verdict.best;
    return html("li", { class: isTaken ? "taken" : "", style: `--share:${percent(option.share ?? 0)}` },
      option.id < game.cards.length && cardFace(game.cards, option.id), html("span", { class: "words" }, option.words),
      isTaken ? html("em", {}, frame.random ? "drawn at random" : "chosen") : isBest ? html("em", {}, "best") : null,
      share !== undefined && html("span", { class: "share" }, percent(option.share)),
      chance !== undefined && html("b", { class: "chance" }, percent(option.chance)));
  });
  const headings = [share !== undefined && html("span", {}, "plays it"), chance !== undefined && html("span", {}, "wins")];
  return [frame.verdict ? verdictLine(frame) : null, html("p", { class: "columns muted" }, headings), html("ul", {}, rows),
    ...(frame.replies ?? []).map((reply) => html("blockquote", {}, reply))];
}

function showDecision(frame) {
  const parts = frame.options ? [
    html("h2", {}, coach === null ? "Next decision" : `Next decision, as ${coach} weighs it`),
    html("p", { class: "question" }, badge(frame.seat), html("b", {}, game.names[frame.seat]), ` ${QUESTIONS[frame.phase]}`),
    maySee(frame.seat) ? optionRows(frame) : html("p", { class: "muted" }, "Its choices are hidden from this seat."),
  ] : [
    html("h2", {}, frame.winners ? "Game over" : `Round ${frame.rounds} is over`),
    html("p", { class: "question" }, whoWon(game, frame.winners ?? [frame.roundWinner])),
    game.target !== null && scoreSheet(game, frame.rounds),
  ];
  $("decision").replaceChildren();
  filled($("decision"), {}, parts).scrollTop = 0;
}

// The newest stop comes first, and its events stand in the order in which they happened.
function showLog() {
  const log = $("log");
  for (let place = log.childElementCount; place > stop + 1; place--) log.firstChild.remove();
  for (let place = log.childElementCount; place <= stop; place++) log.prepend(html("li", { value: place }, entryWords(entries[place])));
  log.scrollTop = 0;
}

function mistakeWords(place) {
  const frame = frameAt(place);
  return `${viewer === null ? `${game.names[frame.seat]}: ` : ""}${wordsOf(frame, frame.taken)} instead of ${wordsOf(frame, frame.verdict.best)}`;
}

function showMarks() {
  const at = (place) => `left:${(100 * place) / (stops.length - 1)}%`;
  const deals = stops.flatMap((_, place) => (place && frameAt(place - 1).roundWinner !== undefined ? [place] : []));
  const every = Math.ceil(deals.length / MOST_ROUND_NUMBERS);
  $("marks").replaceChildren(
    ...deals.map((place, count) => html("button", { class: "round", value: place, style: at(place), tabindex: -1, title: `Round ${count + 2}` }, count % every ? "" : String(count + 2))),
    ...mistakes.slice(0, MOST_MARKED).toReversed().map((place) => html("button", { class: "mistake", value: place, style: at(place), tabindex: -1, title: mistakeWords(place) })));
}

function showReview() {
  const judged = game.frames.filter((frame) => frame.verdict && maySee(frame.seat));
  const seats = new Set(judged.map(({ seat }) => seat)), clear = judged.filter(({ verdict }) => verdict.cost).length;
  const whose = seats.size === 1 ? ` by ${game.names[[...seats][0]]}` : "";
  $("review").hidden = coach === null;
  $("summary").textContent = !judged.length ? "No decision in this view was judged."
    : `${clear || "None"} of ${counted(judged.length, "decision")}${whose} clearly cost points of winning chance.`;
  $("mistakes").replaceChildren(...mistakes.map((place) => html("li", {}, html("button", { value: place },
    html("b", {}, `−${points(frameAt(place).verdict.cost)}`), html("span", {}, mistakeWords(place), html("span", { class: "muted" }, ` ·\u00a0step\u00a0${place}`))))));
}

// A seat's view draws no further than the present step, or the chart would tell the ending.
function showChances() {
  const lines = game.names.map((_, seat) => {
    const all = stops.flatMap((_, place) => {
      const { seat: mover, chance } = frameAt(place);
      return mover === seat && chance !== undefined && maySee(seat) ? [[place, chance]] : [];
    });
    const past = all.filter(([place]) => place <= stop);
    return { seat, count: all.length, points: viewer === null ? all : past, latest: past.at(-1) };
  }).filter(({ count }) => count);
  const marks = mistakes.slice(0, MOST_MARKED).map((place) => [place, viewer === null || place <= stop ? frameAt(place).chance : 1, mistakeWords(place)]);
  $("chart").toggleAttribute("hidden", !lines.length);
  drawChart($("chart"), lines, marks, stop, stops.length - 1, 1 / game.teams);
  const keys = lines.map(({ seat, latest }) =>
    html("span", {}, badge(seat), game.names[seat], latest ? ` ${percent(latest[1])}` : ""));
  $("legend").replaceChildren(...(keys.length ? keys : [`No player in this view judges its chances.${coach === null ? " Add --coach champion-2 to uno replay." : ""}`]));
}

function setPlaying(playing) {
  clearInterval(timer);
  timer = playing ? setInterval(stepOn, PLAY_INTERVAL) : null;
  $("play").setAttribute("aria-pressed", playing);
  $("play").querySelector("use").setAttribute("href", playing ? "#stop" : "#start");
}

const commands = {
  first: () => goTo(0),
  back: () => goTo(stop - 1),
  next: stepOn,
  last: () => goTo(stops.length - 1),
  play: () => {
    if (stop === stops.length - 1) goTo(0);
    setPlaying(timer === null);
  },
};
const nextView = () => chooseViewer(viewer === game.names.length - 1 ? null : (viewer ?? -1) + 1);
const KEYS = {
  ArrowLeft: commands.back, ArrowRight: commands.next, Home: commands.first, End: commands.last,
  " ": commands.play, v: nextView, V: nextView,
};

function readAddress(url) {
  const address = new URLSearchParams(new URL(url).hash.slice(1));
  chooseGame(parseInt(address.get("game")), address.get("view"), Number(address.get("step")));
}

for (const [id, command] of Object.entries(commands)) $(id).onclick = command;
document.onkeydown = (event) => {
  const isItsOwn = event.key === " " && event.target.matches("select, button");
  if (!(event.key in KEYS) || isItsOwn || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  KEYS[event.key]();
};
$("slider").oninput = () => goTo($("slider").valueAsNumber);
$("view").onchange = () => chooseViewer(seatOrNull($("view").value));
$("game").onchange = () => chooseGame(Number($("game").value), $("view").value, 0);
$("log").onclick = (event) => event.target.tagName === "LI" && goTo(event.target.value);
$("marks").onclick = $("mistakes").onclick = (event) => {
  const chosen = event.target.closest("button");
  if (!chosen) return;
  setPlaying(false);
  goTo(Number(chosen.value));
  scrollTo(0, 0); // to the table, where a narrow screen has the list far below it
};
$("chart").onclick = (event) => {
  const { left, width } = $("chart").getBoundingClientRect();
  goTo(Number(event.target.dataset.stop ?? ((event.clientX - left - CHART_LEFT) / (width - CHART_LEFT - CHART_RIGHT)) * (stops.length - 1)));
};
window.onhashchange = (event) => readAddress(event.newURL);
window.onresize = showChances;
readAddress(location.href);
