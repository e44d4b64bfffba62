// The server holds the game. This page draws the state that it was last sent, and sends commands
// that name the state version they answer, so that a late or repeated one is dropped.

const RETRY_MILLISECONDS = 1500, DOUBLE_PRESS_MILLISECONDS = 500, MOST_FLIGHTS = 12, LATEST_ENTRIES = 2;
const hasSidePanel = matchMedia("(min-width: 640px)");
let state = null, isGone = false, lastPress = {};
let answered = null, hintClosedAt = null; // state versions
let watchedReview = null; // the number of the game whose review the header follows

const mayChoose = () => state.game.options.length > 0 && answered !== state.version && !isGone;
const isHintOpen = () => mayChoose() && state.game.hint !== null && hintClosedAt !== state.version;
const usesKeys = () => document.body.classList.contains("keys");
const choices = () => [...document.querySelectorAll("#dock .choice")];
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

// On a phone, the log takes the place of the table and the hint.
function showLog(isShown) {
  $("show-log").ariaPressed = document.body.classList.toggle("logging", isShown);
  cueScrolling();
}

function toggleHint() {
  if (!mayChoose() || state.busy || state.game.options.length < 2) return;
  showLog(false);
  if (state.game.hint === null) return send("hint");
  hintClosedAt = isHintOpen() ? state.version : null;
  show();
  focusChoice();
}

function setGone(gone) {
  if (gone === isGone) return;
  [isGone, answered] = [gone, null];
  $("gone").hidden = !gone;
  document.body.classList.toggle("gone", gone);
  for (const part of document.querySelectorAll("main, header")) part.inert = gone;
  if (state) show();
}

function showReviewing() {
  const [running] = state.reviewing;
  watchedReview = running?.number ?? watchedReview;
  const isReady = state.finished.some(({ number, isReviewed }) => number === watchedReview && isReviewed);
  // At its own game's end, a finished review is offered below the table.
  $("reviewing").hidden = !running && (!isReady || watchedReview === state.game.number);
  if ($("reviewing").hidden) return draw($("reviewing"));
  draw($("reviewing"), running
    ? [html("span", {}, `Reviewing game ${running.number}: ${running.done} of ${running.total}`), commandButton("cancel", running.number, {}, "Cancel")]
    : [html("span", {}, `Game ${watchedReview} is reviewed.`), reviewButton(watchedReview, "main"), commandButton("later", null, {}, "Later")]);
}

function showTally() {
  const { tally, finished } = state;
  $("tally").hidden = !tally.length;
  draw($("tally"), html("h2", {}, "Your games"), html("div", { class: "scrolls" },
    html("ul", {}, tally.map(({ against, rules, score }) =>
      html("li", {}, html("b", {}, titled(score)), ` against ${against} `, html("span", { class: "muted" }, rules)))),
    html("ul", { id: "finished" }, finished.toReversed().map(({ number, result }) =>
      html("li", {}, html("span", {}, `Game ${number}: ${result}`), reviewButton(number, "link"), saveLink(number, "Save")))),
    finished.length > 1 && html("p", { class: "muted" }, saveLink(null, "Save all in one file"))));
}

function show() {
  const { game } = state, { frame, viewer } = game;
  showHeader(game);
  document.title = `${mayChoose() ? "Your turn · " : ""}${tableTitle(game)} · UNO`;
  const { table, own } = tableParts(game, frame, viewer, (seat) => frame.hands[seat], game.log.slice(-LATEST_ENTRIES));
  if (mayChoose()) offerPieces(game, table, own);
  draw($("table"), [...table.children]);
  draw($("dock"), own, promptPanel(game));
  $("advice").hidden = !isHintOpen();
  draw($("advice"), isHintOpen() && hintParts(game));
  draw($("log"), game.log.toReversed().map((entry) => html("li", {}, entryParts(game, entry))));
  $("scores").hidden = game.target === null;
  draw($("scores"), html("h2", {}, "Score sheet"), scoreSheet(game, frame.rounds, viewer));
  showTally();
  showReviewing();
  if ($("latest").scrollHeight > $("latest").clientHeight) $("latest").querySelector("p:not(:last-child)")?.remove();
  cueScrolling();
}

// The hint stands beside the table if there is room, and else just above the question.
function placeHint() {
  if (hasSidePanel.matches) $("scores").before($("advice"));
  else $("dock").before($("advice"));
  cueScrolling();
}

function focusChoice() {
  if (usesKeys() && !document.querySelector("dialog[open]")) (document.querySelector(".choice.hinted") ?? choices()[0])?.focus({ preventScroll: true });
}

function receive(next) {
  const before = state;
  state = next;
  if (before?.update === next.update) return;
  const since = before?.game.number === next.game.number ? before.game.log.at(-1).step : Infinity;
  const news = next.game.log.filter(({ step }) => step > since), isNewPosition = before?.version !== next.version;
  if (before?.notice !== next.notice) [$("notice").hidden, $("notice").firstChild.textContent] = [next.notice === null, next.notice];
  show();
  fly(next.game, news.flatMap(({ flights }) => flights).slice(-MOST_FLIGHTS));
  if (isNewPosition) $("spoken").textContent = `${news.map(entryWords).join(" ")} ${$("prompt").innerText}`;
  const focused = document.activeElement, isNewQuestion = isNewPosition || (next.game.hint && !before.game.hint);
  if (focused === document.body || (isNewQuestion && $("board").contains(focused))) focusChoice();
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

const COMMANDS = {
  move: (action) => answer("move", action),
  next: () => answer("next"),
  hint: toggleHint,
  review: (number) => { watchedReview = number; send("review", number); },
  cancel: (number) => send("cancel", number),
  later: () => { watchedReview = null; show(); },
  menu: openMenu,
  rules: () => openRules(state.game),
  log: () => showLog(!document.body.classList.contains("logging")),
  dismiss: () => { $("notice").hidden = true; },
};

document.onclick = (event) => {
  const { command, detail = "null" } = event.target.closest("[data-command]")?.dataset ?? {};
  // By the second click of a double click, another choice may lie under the pointer.
  const isDouble = event.detail > 1 && event.target.closest("#board");
  if (command && state && !isDouble) COMMANDS[command](JSON.parse(detail));
};

function moveFocus(step) {
  const all = choices(), place = all.indexOf(document.activeElement);
  all.at(place < 0 ? Math.min(step, 0) : (place + step) % all.length)?.focus();
}

const KEYS = {
  arrowleft: () => moveFocus(-1), arrowright: () => moveFocus(1), h: toggleHint, n: openMenu, r: COMMANDS.rules,
  d: () => document.querySelector(".choice[data-action=draw]")?.click(),
  ...Object.fromEntries([..."123456789"].map((digit) => [digit, () => choices()[digit - 1]?.click()])),
};

document.onkeydown = (event) => {
  document.body.classList.add("keys");
  if (!state || isGone || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase(), shortcut = !document.querySelector("dialog[open]") && KEYS[key];
  // A key that is held down or pressed twice would answer the next question too.
  const isRepeated = event.repeat || (key === lastPress.key && event.timeStamp - lastPress.at < DOUBLE_PRESS_MILLISECONDS);
  if (isRepeated && /^(enter|[ d1-9])$/.test(key)) return event.preventDefault();
  lastPress = { key, at: event.timeStamp };
  if (!shortcut) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("arrow")) shortcut();
};
document.onpointerdown = () => document.body.classList.remove("keys");
// A closed dialog hands the focus back to its button, where Enter would open it again.
$("menu").onclose = $("list").onclose = () => { document.activeElement.blur(); focusChoice(); };
hasSidePanel.onchange = placeHint;
placeHint();
listen();
