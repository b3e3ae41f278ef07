// Draws status.json, and draws it again every second. Every name and message goes into the page as
// a text node, so none can be taken for markup.
"use strict";

const REFRESH_MS = 1000;
const MAX_LINES = 40; // The most dashed lines that are drawn.
const MAX_NAMES = 5; // The most other inputs that a card names.
// A table shows the first of these states that one of its flows has.
const STATES = ["failed", "blocked", "running", "behind", "waiting", "no flow", "up to date"];
const HIDDEN_MESSAGE =
  "The message may quote a row, so only the user who runs Tarn sees it here. It is also in the log.";

let latest = null; // The last status that arrived.
let drawnShape = ""; // What the graph's elements were built from.
let cards = new Map(); // By the key of a table or a source.
let otherEdges = []; // The pairs of keys that the layout itself does not join.

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// Leaves unchanged text alone, so that a selection in it lasts.
function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

function duration(ms) {
  const seconds = Math.max(ms, 0) / 1000;
  if (seconds < 100) return `${Math.round(seconds)} s`;
  if (seconds < 6000) return `${Math.round(seconds / 60)} min`;
  return seconds < 48 * 3600 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86400)} d`;
}

function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${Math.round(bytes / 2 ** (10 * power))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function rate(rows) {
  return `${rows.toLocaleString("en", { notation: "compact" })} ${rows === 1 ? "row" : "rows"}/min`;
}

// Returns the tables and their outside sources, each with the nodes that it reads.
function nodesOf(flows) {
  const nodes = new Map();
  const node = (key, name) => nodes.get(key) ?? nodes.set(key, { key, name, flows: [], inputs: new Set() }).get(key);
  for (const flow of flows) {
    const own = flow.upstream.map((table) => table.toLowerCase());
    const inputs = flow.upstream.map((table) => node(`table ${table}`, table));
    for (const label of flow.inputs) {
      const name = label.replace(/^STREAM\((.*)\)$/s, "$1").replace(/^CHANGES\((.*)\)$/s, "$1");
      const lower = name.toLowerCase();
      const isOwn = own.some((table) => lower === table || lower === `${table}_quarantine` || lower.startsWith(`${table}.`));
      if (!isOwn) inputs.push(node(`source ${name}`, name));
    }
    const table = node(`table ${flow.table}`, flow.table);
    table.flows.push(flow);
    for (const input of inputs) table.inputs.add(input);
  }
  return [...nodes.values()];
}

// Returns the nodes whose names have `text`, with all that they read.
function matching(nodes, text) {
  const shown = new Set();
  const show = (node) => shown.has(node) || (shown.add(node), node.inputs.forEach(show));
  const has = (name) => name.toLowerCase().includes(text.toLowerCase());
  nodes.filter((node) => has(node.name) || node.flows.some((flow) => has(flow.flow))).forEach(show);
  return nodes.filter((node) => shown.has(node));
}

// Returns the catalog and namespace that all the tables share, which the cards leave out.
function sharedPrefix(tables) {
  let prefix = tables[0] ?? "";
  for (const table of tables) {
    while (prefix && !(prefix.endsWith(".") && table.startsWith(prefix))) prefix = prefix.slice(0, -1);
  }
  return prefix;
}

function makeCard(node, prefix) {
  const short = (other) => (other.flows.length > 0 ? other.name.slice(prefix.length) : other.name);
  const card = element("article", node.flows.length > 0 ? "card" : "card source", element("h2", "", short(node)));
  card.title = node.name;
  for (const flow of node.flows) {
    const isNamedAsTable = node.flows.length === 1 && node.name.endsWith(`.${flow.flow}`);
    card.append(
      element("div", "flow",
        element("div", "", element("span", "faint", isNamedAsTable ? flow.kind : `${flow.flow}: ${flow.kind}`), element("span", "state")),
        element("div", "", element("span", "lag"), element("span", "rate")),
        element("div", "replica faint"),
        element("div", "refresh faint"),
        element("details", "", element("summary"), element("pre"))));
  }
  const others = node.otherInputs.map(short);
  if (others.length > MAX_NAMES) others.splice(MAX_NAMES, Infinity, `and ${others.length - MAX_NAMES} more`);
  if (others.length > 0) card.append(element("div", "faint", `also reads ${others.join(", ")}`));
  cards.set(node.key, card);
  for (const input of node.otherInputs) otherEdges.push([input.key, node.key]);
  return card;
}

function makeReaders(readers, prefix) {
  const leaves = readers.filter((node) => !node.isRead);
  const parts = readers.filter((node) => node.isRead).map((node) => {
    const branch = element("div", "branch", makeCard(node, prefix));
    if (node.readers.length > 0) branch.append(element("div", "readers", ...makeReaders(node.readers, prefix)));
    return branch;
  });
  if (leaves.length > 0)
    parts.push(element("div", leaves.length > 1 ? "leaves is-many" : "leaves", ...leaves.map((node) => makeCard(node, prefix))));
  return parts;
}

// Each table hangs from its deepest input. A source that is no table's main input gets no card.
function buildGraph(nodes, prefix) {
  const depthOf = (node) => (node.depth ??= 1 + Math.max(-1, ...[...node.inputs].map(depthOf)));
  for (const node of nodes) node.readers = [];
  const roots = [];
  for (const node of nodes) {
    const [main, ...others] = [...node.inputs].sort((a, b) => depthOf(b) - depthOf(a));
    node.otherInputs = others;
    (main ? main.readers : roots).push(node);
    // A table with very many inputs would otherwise give each of them a row.
    for (const input of others.length > MAX_LINES ? [main] : node.inputs) input.isRead = true;
  }
  cards = new Map();
  otherEdges = [];
  const parts = makeReaders(roots.filter((node) => node.flows.length + node.readers.length > 0), prefix);
  document.getElementById("graph").replaceChildren(...parts, document.createElementNS("http://www.w3.org/2000/svg", "svg"));
}

// Draws a dashed line to each table from its other inputs. Very many would hide the tables, so then
// only the cards name those inputs.
function drawOtherInputs() {
  const svg = document.querySelector("#graph > svg");
  const origin = svg.getBoundingClientRect();
  const lines = otherEdges.filter(([input]) => cards.has(input));
  svg.replaceChildren(...(lines.length > MAX_LINES ? [] : lines).map((ends) => {
    const [from, to] = ends.map((key) => cards.get(key).getBoundingClientRect());
    const [x1, y1, x2, y2] = [from.right - origin.x, from.top + 26 - origin.y, to.left - origin.x, to.top + 26 - origin.y];
    const path = document.createElementNS(svg.namespaceURI, "path");
    path.setAttribute("d", `M ${x1} ${y1} C ${x1 + 24} ${y1}, ${x2 - 24} ${y2}, ${x2} ${y2}`);
    return path;
  }));
}

// Returns a line for each fact about a replica.
function describeReplica({ tables, retained_log_bytes, oldest_writer }) {
  const inState = (state) => tables.filter((table) => table.state === state);
  const copying = inState("copying").map(({ table, copied_percent }) => `copying ${table}: ${copied_percent}%`);
  if (copying.length > MAX_NAMES) copying.splice(MAX_NAMES, Infinity, `and ${copying.length - MAX_NAMES} more`);
  return [
    `${inState("current").length} of ${count(tables.length - inState("dropped").length, "table")} current`,
    ...copying,
    `the source keeps ${size(retained_log_bytes)} of log`,
    ...(oldest_writer ? [`oldest writer: ${oldest_writer}`] : []),
  ];
}

function updateCard(node, nowMs) {
  const card = cards.get(node.key);
  card.dataset.state = STATES.find((state) => node.flows.some((flow) => flow.state === state));
  card.querySelectorAll(".flow").forEach((row, i) => {
    const flow = node.flows[i];
    row.dataset.state = flow.state;
    setText(row.querySelector(".state"), flow.state);
    setText(row.querySelector(".lag"), flow.state === "no flow" ? "" : `lag ${duration(flow.lag_ms)}`);
    setText(row.querySelector(".rate"), flow.state === "no flow" ? "" : rate(flow.rows_in_last_minute));
    setText(row.querySelector(".replica"), flow.replica ? describeReplica(flow.replica).join("\n") : "");
    setText(row.querySelector(".refresh"), flow.refresh ? `Last refresh: ${flow.refresh.method}. ${flow.refresh.reason}` : "");
    row.querySelector("details").hidden = !flow.error;
    if (!flow.error) return;
    setText(row.querySelector("summary"), `error ${flow.error.sqlstate}, ${duration(nowMs - flow.error_at_ms)} ago`);
    setText(row.querySelector("pre"), flow.error.message ?? HIDDEN_MESSAGE);
  });
}

function drawPipeline(status) {
  const nodes = matching(nodesOf(status.flows), document.getElementById("filter").value.trim());
  const shape = JSON.stringify(nodes.map((node) => [node.key, [...node.inputs].map((input) => input.key), node.flows.map((flow) => [flow.flow, flow.kind])]));
  if (shape !== drawnShape) buildGraph(nodes, sharedPrefix(status.flows.map((flow) => flow.table)));
  drawnShape = shape;
  for (const node of nodes) if (node.flows.length > 0) updateCard(node, status.now_ms);
  drawOtherInputs();
}

// A server has no flows, so it shows the tables that its clients have written.
function drawServer(status) {
  const text = document.getElementById("filter").value.trim().toLowerCase();
  const tables = status.tables.filter(({ table }) => table.toLowerCase().includes(text));
  const shape = JSON.stringify(tables);
  if (shape === drawnShape) return;
  drawnShape = shape;
  const made = tables.map(({ table, commits, rows }) =>
    element("article", "card", element("h2", "", table), `${count(commits, "commit")}, ${count(rows, "row")} written`));
  document.getElementById("graph").replaceChildren(
    status.tables.length > 0 ? element("div", "leaves is-many", ...made) : element("p", "faint", "No client has written to a table yet."));
}

function drawSummary(status) {
  const parts = [];
  if (status.server) {
    const { connections, queries, errors } = status.server;
    parts.push(...[count(connections, "connection"), `${queries.toLocaleString("en")} ${queries === 1 ? "query" : "queries"}`, count(errors, "error")].map((text) => element("span", "", text)));
  }
  for (const state of STATES) {
    const flows = status.flows.filter((flow) => flow.state === state).length;
    if (flows === 0) continue;
    parts.push(element("span", "state", `${flows} ${state}`));
    parts.at(-1).dataset.state = state;
  }
  if (!status.server) parts.push(element("span", "", rate(status.flows.reduce((sum, flow) => sum + flow.rows_in_last_minute, 0))));
  const megabytes = (bytes) => Math.round(bytes / 2 ** 20).toLocaleString("en");
  parts.push(element("span", "faint", `memory ${megabytes(status.memory_bytes)} MiB, limit ${megabytes(status.memory_limit_bytes)} MiB`));
  document.getElementById("summary").replaceChildren(...parts);
}

function drawProblems(status) {
  const problems = status.flows.filter((flow) => flow.state === "failed" && flow.error).map((flow) => ({
    title: `${flow.flow} into ${flow.table}`,
    note: flow.retry_at_ms ? `Next attempt in ${duration(Math.max(flow.retry_at_ms - status.now_ms, 1000))}.` : "Trying again.",
    error: flow.error,
  }));
  for (const { table, state, note } of status.flows.flatMap((flow) => flow.replica?.tables ?? []))
    if (state === "stopped") problems.push({ title: `${table} is stopped`, note: "The replica's other tables go on.", error: { message: note } });
  if (status.reload_error)
    problems.unshift({ title: "The pipeline's files did not load", note: "The pipeline runs as it was.", error: status.reload_error });
  const list = document.getElementById("problems");
  while (list.children.length > problems.length) list.lastChild.remove();
  while (list.children.length < problems.length) list.append(element("div", "problem", element("b"), " ", element("span", "faint"), element("pre")));
  problems.forEach(({ title, note, error }, i) => {
    const texts = [title, note, (error.sqlstate ? `[${error.sqlstate}] ` : "") + (error.message ?? HIDDEN_MESSAGE)];
    texts.forEach((text, part) => setText(list.children[i].children[part], text));
  });
}

function draw() {
  if (!latest) return;
  document.title = `Tarn: ${latest.title}`;
  setText(document.getElementById("title"), latest.title);
  drawSummary(latest);
  drawProblems(latest);
  (latest.server ? drawServer : drawPipeline)(latest);
}

async function refresh() {
  const offline = document.getElementById("offline");
  try {
    const response = await fetch("status.json", { signal: AbortSignal.timeout(5 * REFRESH_MS) });
    latest = await response.json();
    offline.hidden = true;
  } catch {
    offline.hidden = false;
    setText(offline, `Tarn does not answer.${latest ? ` This page is from ${new Date(latest.now_ms).toLocaleString()}.` : ""}`);
  }
  document.body.classList.toggle("is-offline", !offline.hidden);
  setTimeout(refresh, REFRESH_MS);
  draw();
}

document.getElementById("filter").addEventListener("input", draw);
refresh();
