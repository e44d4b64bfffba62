// What is shown: a game, a viewer (a seat, or null for all hands) and one of the viewer's stops.

const $ = (id) => document.getElementById(id);
const { games, questions, coach } = JSON.parse($("data").textContent);
const PLAY_INTERVAL = 900;
let game, viewer, stops, stop, timer = null;

const maySee = (seat) => viewer === null || viewer === seat;
const badge = (seat) => html("span", { class: "badge", style: `background:${SEAT_COLORS[seat]}` }, String(seat));
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const whoWon = ({ names, winners }) => `${winners.map((seat) => names[seat]).join(" and ")} won`;

function chooseGame(number) {
  game = games.find((each) => each.number === number) ?? games[0];
  $("game").value = game.number;
  $("title").textContent = game.names.length === 2 ? game.names.join(" v ") : `A table of ${game.names.length}`;
  $("view").replaceChildren(html("option", { value: "" }, "All hands open"),
    ...game.names.map((name, seat) => html("option", { value: seat }, `Seat ${seat}: ${name}`)));
  setPlaying(false);
  chooseViewer(null, 0);
}

// A seat's view leaves out the moments at which another seat decides about a hidden card.
function chooseViewer(seat, frame = stops[stop]) {
  viewer = seat;
  $("view").value = seat ?? "";
  $("rules").textContent = game.rules + (seat === null ? `, seed ${game.seed}` : "");
  stops = game.frames.flatMap((each, place) => (each.hiddenFrom.includes(seat) ? [] : [place]));
  $("slider").max = stops.length - 1;
  goTo(stops.findIndex((place) => place >= frame));
}

function goTo(place) {
  stop = Math.max(0, Math.min(stops.length - 1, place));
  const frame = game.frames[stops[stop]];
  $("slider").value = stop;
  $("counter").textContent = `${stop} / ${stops.length - 1}`;
  showTable(frame);
  showDecision(frame);
  showLog();
  showChances();
  if (stop === stops.length - 1) setPlaying(false);
}

function seatPanel(frame, seat) {
  const size = frame.hands[seat].length;
  const known = frame.known.find(([by, owner]) => by === viewer && owner === seat);
  const faces = maySee(seat) ? frame.hands[seat] : (known?.[2] ?? []);
  const won = !frame.options && game.winners.includes(seat);
  const score = game.target ? ` · ${frame.scores[seat]} pts` : "";
  const team = game.teams < game.names.length ? ` · team ${"AB"[seat % 2]}` : "";
  return html("div", { class: `seat${frame.seat === seat || won ? " active" : ""}`, "data-seat": seat },
    html("div", { class: "who" }, badge(seat), html("b", { title: game.names[seat] }, game.names[seat]),
      html("span", { class: "count" }, (won && !size ? "winner" : counted(size, "card")) + score + team)),
    html("div", { class: "hand" }, faces.map((id) => cardFace(game.cards, id)),
      Array.from({ length: size - faces.length }, cardBack)));
}

// The viewer sits at the bottom, and the others clockwise around the piles.
function showTable(frame) {
  const count = game.names.length;
  const [own, ...others] = game.names.map((_, step) => seatPanel(frame, ((viewer ?? 0) + step) % count));
  const side = Math.floor((others.length - 1) / 2);
  const clockwise = frame.direction > 0;
  $("table").className = side > 1 ? "crowded" : side ? "" : "sideless";
  $("table").replaceChildren(
    html("div", { class: "left" }, others.slice(0, side)),
    html("div", { class: "far" }, others.slice(side, others.length - side)),
    html("div", { class: "right" }, others.slice(others.length - side)),
    html("div", { class: "center" },
      html("div", { class: "piles" },
        html("figure", {}, cardBack(), html("figcaption", {}, `${frame.pile} to draw`)),
        html("figure", { id: "top" }, cardFace(game.cards, frame.top), html("figcaption", {}, "on top"))),
      html("div", { class: "chips" },
        frame.color !== null && html("span", { class: `chip color ${frame.color}` }, icon(SHAPES[frame.color]), frame.color),
        html("span", { class: "chip" }, icon("turning", clockwise ? "" : "mirrored"), clockwise ? "clockwise" : "counterclockwise"),
        frame.pending > 0 && html("span", { class: "chip" }, `${frame.pending} to be drawn`))),
    html("div", { class: "near" }, own));
}

function showDecision(frame) {
  if (!frame.options) {
    const result = game.winners.length ? whoWon(game) : "Cut off with no winner";
    $("decision").replaceChildren(html("h2", {}, "Game over"), html("p", { class: "question" }, result));
    return;
  }
  const rows = [...frame.options].sort((a, b) => b[2] - a[2]).map(([id, words, share]) =>
    html("li", { class: id === frame.taken ? "taken" : "", style: `--share:${percent(share ?? 0)}` },
      id < game.cards.length && cardFace(game.cards, id), html("span", { class: "words" }, words),
      id === frame.taken && html("em", {}, frame.random ? "drawn at random" : "chosen"), share !== null && html("span", { class: "share" }, percent(share))));
  $("decision").replaceChildren(
    html("h2", {}, coach === null ? "Next decision" : `Next decision, as ${coach} weighs it`),
    html("p", { class: "question" }, badge(frame.seat), html("b", {}, game.names[frame.seat]), ` ${questions[frame.phase]}`),
    maySee(frame.seat) ? html("ul", {}, rows) : html("p", { class: "muted" }, "Its choices are hidden from this seat."),
    ...(maySee(frame.seat) ? frame.replies ?? [] : []).map((reply) => html("blockquote", {}, reply)));
}

// The newest stop comes first, and its events stand in the order in which they happened.
function showLog() {
  const entries = stops.slice(0, stop + 1).map((frame, place) => {
    const lines = game.frames.slice(place ? stops[place - 1] + 1 : 0, frame + 1)
      .flatMap((each) => each.events)
      .map(([open, secret, knower]) => (secret !== null && maySee(knower) ? secret : open));
    return html("li", { value: place }, lines.filter((line) => line !== null).join(" "));
  });
  $("log").replaceChildren(...entries.reverse());
  $("log").scrollTop = 0;
}

function showChances() {
  const lines = game.names.map((_, seat) => {
    const points = stops.flatMap((frame, place) => {
      const { seat: mover, chance } = game.frames[frame];
      return mover === seat && chance !== null && maySee(seat) ? [[place, chance]] : [];
    });
    return { seat, points, latest: points.findLast(([place]) => place <= stop) };
  }).filter(({ points }) => points.length);
  $("chart").toggleAttribute("hidden", !lines.length);
  drawChart($("chart"), lines, stop, stops.length - 1, 1 / game.teams);
  const keys = lines.map(({ seat, latest }) =>
    html("span", {}, badge(seat), game.names[seat], latest ? ` ${percent(latest[1])}` : ""));
  $("legend").replaceChildren(...(keys.length ? keys : ["No player in this view judges its chances. Add --coach champion to uno replay."]));
}

function setPlaying(playing) {
  clearInterval(timer);
  timer = playing ? setInterval(() => goTo(stop + 1), PLAY_INTERVAL) : null;
  $("play").setAttribute("aria-pressed", playing);
  $("play").querySelector("use").setAttribute("href", playing ? "#stop" : "#start");
}

const commands = {
  first: () => goTo(0),
  back: () => goTo(stop - 1),
  next: () => goTo(stop + 1),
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
const chooseLinkedGame = () => chooseGame(Number(new URLSearchParams(location.hash.slice(1)).get("game")));

for (const [id, command] of Object.entries(commands)) $(id).onclick = command;
document.onkeydown = (event) => {
  const opensMenu = event.key === " " && event.target.tagName === "SELECT";
  if (!(event.key in KEYS) || opensMenu || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  KEYS[event.key]();
};
$("slider").oninput = () => goTo($("slider").valueAsNumber);
$("view").onchange = () => chooseViewer($("view").value === "" ? null : Number($("view").value));
$("game").onchange = () => { location.hash = `game=${$("game").value}`; };
$("log").onclick = (event) => event.target.tagName === "LI" && goTo(event.target.value);
$("chart").onclick = (event) => {
  const { left, width } = $("chart").getBoundingClientRect();
  goTo(Math.round(((event.clientX - left - CHART_LEFT) / (width - CHART_LEFT - CHART_RIGHT)) * (stops.length - 1)));
};
window.onhashchange = chooseLinkedGame;
window.onresize = showChances;

$("game").append(...games.map((each) =>
  html("option", { value: each.number }, `${each.number}: ${each.winners.length ? whoWon(each) : "cut off"}`)));
chooseLinkedGame();
