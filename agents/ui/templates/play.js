// The server holds the game. This page draws the state that it was last sent, and sends commands
// that name the state version they answer, so that a late or repeated one is dropped.

const RETRY_MILLISECONDS = 1500, LONG_HAND = 11, MOST_FLIGHTS = 12, LATEST_ENTRIES = 2;
let state = null, answered = null, awaitedReview = null, isGone = false;
const drawn = new Map();

const mayChoose = () => state.game.options.length > 0 && answered !== state.version && !isGone;
const usesKeys = () => document.body.classList.contains("keys");
const choiceButtons = () => [...document.querySelectorAll("#table .choice")];
const titled = (words) => words[0].toUpperCase() + words.slice(1);
const pause = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

function send(kind, detail = null) {
  const body = JSON.stringify({ kind, version: state.version, detail });
  fetch("command", { method: "POST", headers: { "Content-Type": "application/json" }, body }).catch(() => setGone(true));
}

function answer(kind, detail) {
  if (answered === state.version) return;
  answered = state.version;
  send(kind, detail);
  show();
}

function setGone(gone) {
  if (gone === isGone) return;
  [isGone, answered] = [gone, null];
  $("gone").hidden = !gone;
  document.body.classList.toggle("gone", gone);
  for (const part of document.querySelectorAll("main, header")) part.inert = gone;
  if (state) show();
}

// By the second click of a double click, another choice may lie under the pointer.
function clickable(element, act) {
  element.onclick = (event) => event.detail < 2 && act();
  return element;
}
const button = (attributes, act, ...children) => clickable(html("button", attributes, ...children), act);

function choiceButton(option, classes, ...children) {
  const isHinted = state.game.hint?.moves[0].action === option.name;
  const attributes = { class: `${classes}${isHinted ? " hinted" : ""}`, "data-action": option.name };
  return button(attributes, () => answer("move", option.name), ...children);
}

// The cards that may be played, the pile and the seats become the buttons for them.
function offerPieces(game) {
  const hand = document.querySelector(".near .hand"), cards = [...hand.children];
  const wrap = (card, option, classes) => {
    const piece = choiceButton(option, classes);
    card.replaceWith(piece);
    piece.append(card);
    return piece;
  };
  $("table").classList.toggle("asked", !["color", "target"].includes(game.frame.phase));
  game.frame.hands[game.viewer].forEach((id, place, all) => {
    const option = game.options.find((each) => each.id === id);
    if (option) wrap(cards[place], option, all.indexOf(id) === place ? "piece choice" : "piece");
  });
  for (const option of game.options) {
    if (option.name === "draw") filled(wrap($("pile").firstChild, option, "piece"), { "aria-label": "Draw", tabindex: -1 }, []);
    if (option.name.startsWith("target:")) {
      const seat = (game.viewer + Number(option.name.split(":")[1])) % game.names.length;
      clickable(document.querySelector(`[data-seat="${seat}"]`), () => answer("move", option.name)).classList.add("target");
    }
  }
}

function question({ frame, options, cards }) {
  const card = cards[options[0].id]?.words;
  if (frame.phase === "play" && !card) return "No card fits, so draw";
  if (frame.phase === "play" && !options.some(({ name }) => name === "draw")) return "Play a card";
  if (frame.phase === "drawn") return options.length > 1 ? `Play the ${card} that you drew, or keep it` : `Play the ${card} that you drew`;
  if (frame.phase === "challenge") return `The ${cards[frame.top].words} is aimed at you`;
  if (frame.phase === "jump") return `Jump in with your ${card}, or wait`;
  return QUESTIONS[frame.phase];
}

function reviewButton(number, attributes) {
  const { reviewing } = state;
  const isRunning = reviewing?.game === number;
  return button({ ...attributes, "data-review": number }, () => { awaitedReview = number; send("review", number); openReview(); },
    isRunning ? `Reviewing ${reviewing.done} of ${reviewing.total}…` : "Review");
}

function openReview() {
  if (state.finished.some(({ number, isReviewed }) => number === awaitedReview && isReviewed)) {
    location.href = `review/${awaitedReview}#view=${state.finished.find(({ number }) => number === awaitedReview).seat}`;
    awaitedReview = null;
  }
}

const saveLink = (number, words) => html("a", { href: number ? `record/${number}` : "record", download: "" }, words);

function promptParts(game) {
  const { frame, names } = game;
  const says = (...parts) => html("p", { id: "question" }, parts);
  const newGame = button({ class: "choice" }, openMenu, "New game");
  if (state.busy) return [says(`${state.busy}…`)];
  if (game.failure) return [says(game.failure), newGame];
  if (frame.winners) {
    return [says(html("b", {}, `${whoWon(game, frame.winners)}${frame.winners.includes(game.viewer) ? "!" : "."}`)),
      reviewButton(game.number, { class: "choice main" }), newGame, saveLink(game.number, "Save")];
  }
  if (frame.seat === undefined) {
    return [says(html("b", {}, `${whoWon(game, [frame.roundWinner])} round ${frame.rounds}.`)),
      button({ class: "choice main", id: "next-round" }, () => answer("next"), "Next round")];
  }
  if (!mayChoose()) return [frame.seat === game.viewer ? says("…") : says(badge(frame.seat), `${names[frame.seat]} is to move…`)];
  const buttons = game.options.filter(({ id }) => id >= game.cards.length).map((option) => frame.phase === "color"
    ? choiceButton(option, `choice color ${option.words}`, icon(SHAPES[option.words]), option.words)
    : choiceButton(option, "choice", frame.phase === "target" ? option.words : titled(option.words)));
  return [says(html("b", {}, "Your turn. "), question(game)), ...buttons,
    game.options.length > 1 && !game.hint && button({ id: "hint" }, askForHint, "Hint")];
}

const askForHint = () => mayChoose() && !state.busy && send("hint");

const advicePanel = ({ moves, bluff }) => html("div", { id: "advice" },
  html("p", { class: "muted" }, `Your chance of winning, as ${state.coach} judges it`),
  html("ol", {}, moves.map(({ words, chance, margin }) =>
    html("li", {}, html("span", {}, words), html("span", {}, `${percent(chance)} ± ${(100 * margin).toFixed(1)}`)))),
  bluff !== null && html("p", {}, bluff));

function showTally() {
  const { tally, finished } = state;
  $("tally").replaceChildren(html("h2", {}, "Your games"));
  filled($("tally"), {}, [
    !tally.length && html("p", { class: "muted" }, "None is finished yet."),
    html("ul", {}, tally.map(({ against, rules, score }) =>
      html("li", {}, html("b", {}, titled(score)), ` against ${against} `, html("span", { class: "muted one-line", title: rules }, rules)))),
    html("ol", { id: "finished" }, finished.toReversed().map(({ number, result }) =>
      html("li", {}, html("span", {}, `Game ${number}: ${result}`), reviewButton(number, {}), saveLink(number, "Save")))),
    finished.length > 1 && html("p", { class: "muted" }, saveLink(null, "Save all in one file"))]);
}

function showGame() {
  const { game } = state, { frame } = game;
  const focused = document.activeElement, hadFocus = focused === document.body || $("table").contains(focused);
  $("title").textContent = tableTitle(game);
  $("rules").textContent = $("rules").title = game.rules;
  document.title = `${mayChoose() ? "Your turn · " : ""}${tableTitle(game)} · UNO`;
  showTable(game, frame, game.viewer, (seat) => frame.hands[seat], game.log.slice(-LATEST_ENTRIES));
  document.querySelector(".near .hand").classList.toggle("long", frame.sizes[game.viewer] > LONG_HAND);
  if (mayChoose()) offerPieces(game);
  filled(document.querySelector(".near"), {}, [html("div", { id: "prompt" }, promptParts(game)), mayChoose() && game.hint !== null && advicePanel(game.hint)]);
  $("log").replaceChildren(...game.log.toReversed().map((entry) => html("li", {}, entryWords(entry))));
  $("scores").hidden = game.target === null;
  $("scores").replaceChildren(html("h2", {}, "Score sheet"), scoreSheet(game, frame.rounds));
  if (usesKeys() && hadFocus) (document.querySelector(".choice.hinted") ?? choiceButtons()[0])?.focus({ preventScroll: true });
}

// A part is drawn again only if it has changed, since that takes away a focus or a click under way.
function show() {
  const { game, notice, busy, tally, finished, reviewing } = state;
  $("notice").hidden = notice === null;
  $("notice").textContent = notice;
  const parts = [[showGame, [game, busy, answered, isGone, game.frame.winners && reviewing]], [showTally, [tally, finished, reviewing]]];
  for (const [draw, inputs] of parts) {
    const text = JSON.stringify(inputs);
    if (drawn.get(draw) !== text) draw();
    drawn.set(draw, text);
  }
}

function receive(next) {
  const before = state;
  state = next;
  if (before?.update === next.update) return;
  const since = before?.game.number === next.game.number ? before.game.log.at(-1).step : Infinity;
  const news = next.game.log.filter(({ step }) => step > since);
  show();
  fly(next.game, news.flatMap(({ flights }) => flights).slice(-MOST_FLIGHTS));
  if (before?.version !== next.version) $("spoken").textContent = `${news.map(entryWords).join(" ")} ${$("question").textContent}`;
  if (next.game.hint && !before?.game.hint) $("advice")?.scrollIntoView({ block: "nearest" });
  if (next.notice && next.notice !== before?.notice) $("notice").scrollIntoView({ block: "nearest" });
  openReview();
}

// A hidden tab asks nothing, since a browser allows one server only a few connections.
async function listen() {
  for (;;) {
    if (document.hidden && state) await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
    const next = await fetch(`state?after=${isGone ? "" : state?.update ?? ""}`).then((reply) => reply.json()).catch(() => null);
    // Leaving the page also breaks a connection, so only a second failure counts.
    const again = next ?? await pause(200).then(() => fetch("state")).then((reply) => reply.json()).catch(() => null);
    setGone(again === null);
    if (again) receive(again);
    else await pause(RETRY_MILLISECONDS);
  }
}

const fields = $("menu").querySelector("form").elements;

function fitMenu() {
  const { players, target } = state.menu.tables[fields.table.value];
  if (players !== null) fields.players.value = players;
  fields.match.options[1].textContent = `a match to ${target}`;
}

function openMenu() {
  const { menu, choice, game } = state;
  fields.table.replaceChildren(...menu.tables.map(({ words }, place) => html("option", { value: place }, words)));
  fields.opponents.replaceChildren(...menu.opponents.map((words, place) => html("option", { value: place }, words)));
  fields.table.value = choice.table;
  fitMenu();
  [fields.opponents.value, fields.players.value, fields.match.value] = [choice.opponents, choice.players, choice.match ? "yes" : ""];
  $("leaving").hidden = Boolean(game.frame.winners || game.failure);
  $("menu").showModal();
}

function openRules() {
  $("rulebook").querySelector("ul").replaceChildren(...[state.game.rules, ...state.game.rulebook].map((line) => html("li", {}, line)));
  $("rulebook").showModal();
}

function moveFocus(step) {
  const all = choiceButtons(), place = all.indexOf(document.activeElement);
  all.at(place < 0 ? Math.min(step, 0) : (place + step) % all.length)?.focus();
}

const KEYS = {
  arrowleft: () => moveFocus(-1), arrowright: () => moveFocus(1), h: askForHint, n: openMenu, r: openRules,
  d: () => document.querySelector(".choice[data-action=draw]")?.click(),
  ...Object.fromEntries([..."123456789"].map((digit) => [digit, () => choiceButtons()[digit - 1]?.click()])),
};

document.onkeydown = (event) => {
  document.body.classList.add("keys");
  if (!state || isGone || document.querySelector("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey) return;
  const shortcut = KEYS[event.key.toLowerCase()];
  // A key that is held down would answer the next question too.
  const isHeld = event.repeat && (event.key === "Enter" || (shortcut && !event.key.startsWith("Arrow")));
  if (shortcut || isHeld) event.preventDefault();
  if (shortcut && !isHeld) shortcut();
};
document.onpointerdown = () => document.body.classList.remove("keys");
fields.table.onchange = fitMenu;
$("new").onclick = openMenu;
$("show-rules").onclick = openRules;
$("cancel").onclick = () => $("menu").close();
$("menu").onsubmit = () => send("new", {
  table: Number(fields.table.value), opponents: Number(fields.opponents.value), players: Number(fields.players.value), match: fields.match.value !== "",
});
$("menu").onclose = $("rulebook").onclose = () => usesKeys() && choiceButtons()[0]?.focus();
listen();
