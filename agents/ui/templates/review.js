// The panels beside a replay's table: the decision that is due, the mistakes and the chart.

const CHART_LEFT = 36, CHART_RIGHT = 10, MOST_MARKED = 10, MOST_NAMED = 4;

const points = (share) => (100 * share).toFixed(1);
const mistakeWords = (place) => `${sentence(game.names[frameAt(place).seat])} ${frameAt(place).verdict.mark.summary}`;

// The coach speaks to the player who moved.
function verdictParts({ seat, verdict: { mark, note } }) {
  const name = game.names[seat], address = name === "you" ? "" : `To ${name}: `;
  if (mark) return [html("p", { id: "verdict", class: "costly" }, mark.words), html("p", { id: "reason" }, address + mark.reason)];
  return [html("p", { id: "verdict" }, "The coach finds no mistake here."), note && html("p", { id: "reason", class: "muted" }, address + note)];
}

// The chosen move comes first, so that it is in sight however many there are.
function movesTable(frame) {
  const better = frame.verdict?.mark?.better, name = game.names[frame.seat];
  const rank = (option) => (option.name === frame.taken ? 3 : option.name === better ? 2 : option.chance ?? option.share ?? 0);
  const hasShares = "share" in frame.options[0], hasChances = "chance" in frame.options[0];
  const rows = frame.options.toSorted((a, b) => rank(b) - rank(a)).map((option) => {
    const isTaken = option.name === frame.taken, isBetter = option.name === better;
    const remark = isTaken ? (frame.random ? "drawn at random" : "chosen") : isBetter && "better";
    return html("tr", { class: classes({ taken: isTaken, better: isBetter }) },
      rowHeading(html("div", { class: "move" }, option.id < game.cards.length && cardFace(game.cards, option.id),
        html("span", {}, html("span", { class: "words" }, option.words), remark && html("em", {}, remark)))),
      hasShares && html("td", { class: "share", style: `--share:${percent(option.share)}` }, percent(option.share)),
      hasChances && html("td", { class: "chance" }, percent(option.chance)));
  });
  return figures("moves", null, ["", hasShares && `how often ${coach === null ? name : "the coach"} picks it`, hasChances && `chance that ${doing(name, "then win")}`], rows);
}

function decisionParts(frame) {
  const { seat, verdict } = frame;
  const asked = [html("p", { class: "question" }, badge(game, seat), html("b", {}, `${sentence(game.names[seat])}: `), QUESTIONS[frame.phase]),
    frame.note ? html("p", { class: "muted" }, frame.note) : null];
  if (!maySee(seat)) return [asked, html("p", { class: "muted" }, "Its choices are hidden from this seat.")];
  return [asked, verdict ? verdictParts(frame) : null, movesTable(frame),
    verdict ? beliefTable(game, verdict.belief, viewer === null ? frame.hands[verdict.belief.seat] : null) : null,
    (frame.replies ?? []).map((reply) => html("blockquote", {}, reply))];
}

function showDecision(frame) {
  const side = personOf(game) ?? viewer;
  const ending = () => [html("p", { class: "question" }, html("b", {}, whoWon(game, frame.winners ?? [frame.roundWinner], side))),
    game.target !== null && scoreSheet(game, frame.rounds, side)];
  const title = frame.options ? "Next decision" : frame.winners ? "Game over" : `Round ${frame.rounds} is over`;
  draw($("decision"), html("h2", {}, title), html("div", { class: "scrolls" }, frame.options ? decisionParts(frame) : ending()));
  $("decision").lastChild.scrollTop = 0;
}

function showMistakes(shown) {
  const judged = decisions.filter(isPast), seats = new Set(judged.map((place) => frameAt(place).seat));
  const whose = seats.size === 1 ? ` by ${game.names[[...seats][0]]}` : "", soFar = viewer === null ? "" : " so far";
  draw($("summary"), !judged.length ? `No decision in this view was judged${soFar}.`
    : [`${shown.length || "None"} in ${counted(judged.length, "decision")}${whose}${soFar}.`, shown.length > 0 && ` Costs are in ${legend.cost}.`,
      " ", listButton("What counts?", `How ${coach} judges`, [legend.marks_note, legend.plain_note, legend.chances_note])]);
  draw($("mistakes"), shown.map((place) => html("li", {}, html("button", { value: place, "aria-current": place === stop },
    html("b", {}, `−${points(frameAt(place).verdict.mark.cost)}`),
    html("span", {}, mistakeWords(place), html("span", { class: "muted" }, ` ·\u00a0step\u00a0${place}`))))));
}

// `lines` holds, for each seat drawn, its points as [stop, chance].
function drawChart(lines, marked) {
  const width = $("chart").clientWidth, height = $("chart").clientHeight;
  const x = (at) => CHART_LEFT + (at / span) * (width - CHART_LEFT - CHART_RIGHT);
  const y = (share) => 8 + (1 - share) * (height - 16);
  const level = (share, kind) => svg("line", { x1: x(0), x2: x(span), y1: y(share), y2: y(share), class: kind });
  $("chart").replaceChildren(
    ...[0, 0.5, 1].flatMap((share) => [level(share, "grid"), svg("text", { x: CHART_LEFT - 6, y: y(share) + 4 }, percent(share, 0))]),
    level(1 / game.teams, "fair"),
    ...lines.map(({ seat, points }) =>
      svg("polyline", { points: points.map(([at, share]) => `${x(at)},${y(share)}`).join(" "), stroke: seatColor(game, seat) })),
    svg("line", { x1: x(stop), x2: x(stop), y1: 0, y2: height, class: "cursor" }),
    ...lines.filter(({ latest }) => latest).map(({ seat, latest }) =>
      svg("g", { transform: `translate(${x(latest[0])} ${y(latest[1])})`, class: "dot" },
        svg("circle", { r: 7, fill: seatColor(game, seat) }), svg("text", { y: 3.5 }, String(seat)))),
    ...marked.map((place) => svg("path", { d: `M${x(place)} ${Math.max(y(frameAt(place).chance) - 3, 9)}l-5 -8h10z`, class: "mistake", "data-stop": place },
      svg("title", {}, mistakeWords(place)))));
}

function showChances() {
  const lines = chances.map(({ seat, all }) =>
    ({ seat, points: all.filter(([place]) => isPast(place)), latest: all.findLast(([place]) => place <= stop) }));
  $("chart").toggleAttribute("hidden", !lines.length);
  drawChart(lines, mistakes.filter(isPast).slice(0, MOST_MARKED));
  const key = (seat, [place, share]) => (lines.length > MOST_NAMED ? percent(share, 0) : `${labelOf(game, seat)} ${percent(share, 0)} at step ${place}`);
  draw($("legend"), lines.filter(({ latest }) => latest).map(({ seat, latest }) => html("span", {}, badge(game, seat), key(seat, latest))));
  $("chances-note").textContent = !lines.length ? `No player in this view judges its chances.${coach === null ? " Add --coach champion-2 to uno replay." : ""}`
    : lines.length > 1 ? "Each comes from what that seat knew at its own turn, so they need not add up to 100%." : "It comes from what that seat knew at its turn.";
}
