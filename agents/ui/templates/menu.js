// The dialog for a new game. It offers only tables that can be dealt.

const fields = $("menu").querySelector("form").elements;

function offer(select, options, wanted) {
  select.replaceChildren(...options.map(([value, words]) => html("option", { value }, words)));
  if (options.some(([value]) => String(value) === String(wanted))) select.value = wanted;
}

function fitMenu(wantedPlayers, wantedLength) {
  const { players, target } = state.menu.tables[fields.table.value];
  offer(fields.players, players.map((count) => [count, String(count)]), wantedPlayers);
  offer(fields.match, [["", "one round"], ...(target === null ? [] : [["yes", `a match to ${target}`]])], wantedLength);
}

function openMenu() {
  const { menu, choice, game } = state;
  const named = ({ words, style }, place) => [place, style ? `${words}: ${style}` : words];
  offer(fields.table, menu.tables.map(named), choice.table);
  offer(fields.opponents, menu.opponents.map(named), choice.opponents);
  fitMenu(choice.players, choice.match ? "yes" : "");
  $("leaving").hidden = Boolean(game.frame.winners || game.failure);
  $("menu").showModal();
  cueScrolling();
}

fields.table.onchange = () => fitMenu(fields.players.value, fields.match.value);
$("cancel").onclick = () => $("menu").close();
$("menu").onsubmit = () => send("new", {
  table: Number(fields.table.value), opponents: Number(fields.opponents.value), players: Number(fields.players.value), match: fields.match.value !== "",
});
