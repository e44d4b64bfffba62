// What the table asks of the person: the question, the buttons that answer it, and the coach's hint.

const MOST_NAMED_TARGETS = 3;

const commandButton = (command, detail, attributes, ...children) =>
  html("button", { ...attributes, "data-command": command, "data-detail": JSON.stringify(detail) }, children);
const saveLink = (number, words, attributes = {}) => html("a", { ...attributes, href: number ? `record/${number}` : "record", download: "" }, words);
const targetOf = (game, option) => (game.viewer + Number(option.name.split(":")[1])) % game.names.length;

function moveButton(game, option, kind, ...children) {
  const isHinted = isHintOpen() && game.hint.advised === option.name;
  return commandButton("move", option.name, { class: `${kind}${isHinted ? " hinted" : ""}`, "data-action": option.name }, children);
}

// The cards that may be played, the pile and the seats become the buttons for them.
function offerPieces(game, table, own) {
  const cards = [...own.querySelector(".hand").children];
  const wrap = (card, option, kind) => {
    const piece = moveButton(game, option, kind);
    card.replaceWith(piece);
    return filled(piece, {}, [card]);
  };
  own.classList.toggle("asked", ["play", "challenge"].includes(game.frame.phase));
  game.frame.hands[game.viewer].forEach((id, place, all) => {
    const option = game.options.find((each) => each.id === id);
    if (option) wrap(cards[place], option, all.indexOf(id) === place ? "piece choice" : "piece");
  });
  for (const option of game.options) {
    if (option.name === "draw") filled(wrap(table.querySelector("#pile .card"), option, "piece"), { "aria-label": "Draw", tabindex: -1 }, []);
    if (option.name.startsWith("target:")) {
      const seat = table.querySelector(`[data-seat="${targetOf(game, option)}"]`);
      filled(seat, { "data-command": "move", "data-detail": JSON.stringify(option.name) }, []).classList.add("target");
    }
  }
}

function questionWords({ frame, options, cards }) {
  const card = cards[options[0].id]?.words;
  if (frame.phase === "play" && !card) return "Your turn: no card fits, so draw";
  if (frame.phase === "play") return `Your turn: play a card${options.some(({ name }) => name === "draw") ? " or draw" : ""}`;
  if (frame.phase === "drawn") return `You drew ${card}`;
  if (frame.phase === "challenge") return `Answer the ${cards[frame.top].words}`;
  if (frame.phase === "jump") return `You may jump in with ${card}`;
  return { target: "Choose a player", uno: "You have one card left", catch: "Catch the missed call" }[frame.phase] ?? QUESTIONS[frame.phase];
}

function targetButton(game, option) {
  const seat = targetOf(game, option), isNamed = game.options.length <= MOST_NAMED_TARGETS;
  const button = moveButton(game, option, `choice seat-choice${isNamed ? "" : " short"}`, badge(game, seat), isNamed && html("b", {}, labelOf(game, seat)),
    arePartners(game, seat, game.viewer) && teamTag(game, seat, "partner"), handSize(game.frame.sizes[seat]));
  return filled(button, { title: game.names[seat] }, []);
}

// Passing comes last, so that the call and the catch have the focus.
function choiceButtons(game) {
  const { frame, options, cards } = game;
  return options.toSorted((a, b) => (a.name === "pass") - (b.name === "pass")).map((option) => {
    if (option.id < cards.length) return ["drawn", "jump"].includes(frame.phase) && moveButton(game, option, "", frame.phase === "jump" ? "Jump in" : "Play it");
    if (frame.phase === "color") return moveButton(game, option, `choice color ${option.words}`, icon(SHAPES[option.words]), option.words);
    if (frame.phase === "target") return targetButton(game, option);
    return moveButton(game, option, ["uno", "catch"].includes(option.name) ? "choice main" : "choice", titled(option.words));
  });
}

// A review is asked for, waited for, and then opened by the person.
function reviewButton(number, kind) {
  const attributes = { class: kind, "data-review": number };
  if (state.finished.find((each) => each.number === number).isReviewed) {
    return html("a", { ...attributes, class: kind === "link" ? "" : `${kind} button`, href: `review/${number}` }, "Open review");
  }
  return commandButton("review", number, attributes, state.reviewing.some((each) => each.number === number) ? "Reviewing…" : "Review");
}

function promptPanel(game) {
  const { frame, names, viewer } = game;
  const panel = (words, choices = [], ...more) =>
    html("div", { id: "prompt" }, html("p", { id: "question" }, words), html("div", { id: "choices" }, choices), more);
  const result = (winners, what) =>
    html("b", {}, `${whoWon(game, winners, viewer)}${what}${(winners[0] - viewer) % game.teams === 0 ? "!" : "."}`);
  const newGame = commandButton("menu", null, { class: "choice" }, "New game");
  if (state.busy === "Dealing") return panel("Dealing…");
  if (game.failure) return panel(game.failure, newGame);
  if (frame.winners) return panel(result(frame.winners, ""), [reviewButton(game.number, "choice main"), newGame, saveLink(game.number, "Save", { class: "button" })]);
  if (frame.seat === undefined) {
    return panel(result([frame.roundWinner], ` round ${frame.rounds}`), commandButton("next", null, { class: "choice main", id: "next-round" }, "Next round"));
  }
  if (!mayChoose()) return panel(frame.seat === viewer ? "…" : [badge(game, frame.seat), `${names[frame.seat]} is to move…`]);
  const hint = commandButton("hint", null, { id: "hint", "aria-expanded": isHintOpen() }, state.busy ? `${state.busy}…` : isHintOpen() ? "Hide hint" : "Hint");
  return panel(html("b", {}, questionWords(game)), choiceButtons(game), game.options.length > 1 && hint, frame.note ? html("p", { id: "facts" }, frame.note) : null);
}

function hintParts(game) {
  const { words, reason, caveat, advised, moves, belief, legend } = game.hint;
  const rows = moves.map((move) => html("tr", { class: classes({ advised: move.action === advised }) }, rowHeading(move.words),
    html("td", {}, percent(move.chance), " ", html("span", { class: "muted" }, `±${(100 * move.margin).toFixed(1)}`)), html("td", {}, percent(move.plain_chance))));
  return html("div", { class: "scrolls" },
    html("p", { class: "lead" }, words), html("p", { id: "reason" }, reason), caveat && html("p", { id: "caveat", class: "muted" }, caveat),
    beliefTable(game, belief),
    figures("moves", `Your moves, as ${state.coach} judges them`, ["", legend.chance, legend.plain_chance], rows),
    html("p", { class: "muted" }, legend.plain_note));
}
