// Draws what berth puts in #data:
//   command    "plan", "explain", "survive", "rebalance" or "simulate"
//   resources  the names that each node's `use` is by
//   nodes      name, zone, rack, labels, taints, cordoned, use, pods
//   cases      as in the JSON of explain; one that has `nodes` can colour the map
//   notJudged  as in the JSON of any command, and so are assumed and kubeVersion
//   decidedAs  that version, in a sentence
//   report     the JSON of any other command
// All text goes in as text nodes, and never as markup.
/* global chart, duration */
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const cases = data.cases || [];
const report = data.report || {};
const MOST_NAMED_TILES = 120;
const MOST_ROWS = 200;
const MOST_CHARTED_WORKLOADS = 20;

const byId = (id) => document.getElementById(id);
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const predicate = (reason) => reason.replace(/^node\(s\) /, "");

/** `name` is a tag with an optional class, as in "p.faint". Children may be nested lists, and false ones are left out. */
function element(name, ...children) {
  const [tag, className] = name.split(".");
  const made = document.createElement(tag);
  if (className) made.className = className;
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) made.append(child);
  }
  return made;
}

function table(titles, rows) {
  const row = (cell) => (cells) => element("tr", cells.map((content) => element(cell, content)));
  const more = rows.length - MOST_ROWS;
  return [
    element("table", titles && row("th")(titles), rows.slice(0, MOST_ROWS).map(row("td"))),
    more > 0 && element("p.faint", `and ${more} more; search to narrow them down`),
  ];
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return [...groups].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }));
}

// A colouring gives each node a tone and a note, and may have more to say about one that is clicked.

const USE_LEGEND = [["low", "under 40%"], ["half", "40%"], ["high", "75%"], ["full", "90% up"]];
const toneOfUse = (percent) => [[90, "full"], [75, "high"], [40, "half"], [0, "low"]].find(([least]) => percent >= least)[1];

function byUse(name, positions) {
  return {
    name,
    legend: USE_LEGEND,
    judge(node) {
      const percent = Math.max(-1, ...positions.map((at) => (node.use[at] ? node.use[at].percent : -1)));
      return percent < 0 ? ["none", "none"] : [toneOfUse(percent), `${percent}%`];
    },
    describe: () => [],
  };
}

function describeVerdict(verdict) {
  if (verdict.feasible) return table(null, [...Object.entries(verdict.scores), ["Total", verdict.total]]);
  const item = ({ reason, detail, pod }) =>
    element("li", element("span.bad", predicate(reason)), element("p.faint", detail, pod && `: ${pod}`));
  return element("ul", verdict.reasons.map(item));
}

function byVerdict(one) {
  const verdicts = new Map(one.nodes.map((verdict) => [verdict.name, verdict]));
  return {
    name: `verdict on ${one.pod}`,
    legend: [["best", "chosen"], ["good", "fits"], ["high", "one reason"], ["full", "several"]],
    judge(node) {
      const { feasible, total, reasons } = verdicts.get(node.name);
      if (feasible) return [node.name === one.node ? "best" : "good", `score ${total}`];
      return [reasons.length === 1 ? "high" : "full", counted(reasons.length, "reason")];
    },
    describe: (node) => [element("h3", `For ${one.pod}`), describeVerdict(verdicts.get(node.name))],
  };
}

function harmOf({ replicas, losesEveryReplica, notRescheduled, message }) {
  return [
    losesEveryReplica && element("p.bad", `loses every replica (${replicas})`),
    notRescheduled > 0 && element("p", `${notRescheduled} of ${replicas} not rescheduled: `, element("span.faint", message)),
  ];
}

function byOutage() {
  const outages = new Map(report.outages.flatMap((outage) => outage.nodes.map((name) => [name, outage])));
  return {
    name: `the loss of its ${report.by}`,
    legend: [["good", "survived"], ["high", "pods not rescheduled"], ["full", "a workload goes down"]],
    judge(node) {
      const outage = outages.get(node.name);
      if (!outage) return ["none", "not tried"];
      if (outage.workloads.length === 0) return ["good", "survived"];
      return [outage.workloads.some((hurt) => hurt.losesEveryReplica) ? "full" : "high", `${outage.workloads.length} hurt`];
    },
    describe(node) {
      const outage = outages.get(node.name);
      return outage && [
        element("h3", `Without ${outage.lost}`),
        element("p", `${counted(outage.displaced, "pod")} displaced, ${outage.preempted} preempted.`),
        table(null, outage.workloads.map((hurt) => [[hurt.workload, harmOf(hurt)]])),
      ];
    },
  };
}

/** `moment` is "before" or "after". */
function byStanding(moment) {
  const standings = new Map(report.nodes.map((node) => [node.name, node]));
  const figures = [["Pods", "pods", ""], ["CPU", "cpuPercent", "%"], ["Memory", "memoryPercent", "%"]];
  return {
    name: `${report.by}, ${moment} the moves`,
    legend: [["none", "not in use"], ...USE_LEGEND],
    judge(node) {
      const { cpuPercent, memoryPercent, inUse, hot } = standings.get(node.name)[moment];
      const percent = Math.max(cpuPercent, memoryPercent);
      return inUse ? [toneOfUse(percent), `${percent}%${hot ? ", hot" : ""}`] : ["none", "not in use"];
    },
    describe(node) {
      const { before, after } = standings.get(node.name);
      return table(["", "Before", "After"], figures.map(([title, key, unit]) => [title, before[key] + unit, after[key] + unit]));
    },
  };
}

const verdictColourings = new Map(cases.filter((one) => one.nodes).map((one) => [one, byVerdict(one)]));
const useColourings = [
  byUse("use, of the fullest resource", data.resources.map((_, at) => at)),
  ...data.resources.map((name, at) => byUse(`use of ${name}`, [at])),
];
const ownColourings = [...(report.outages ? [byOutage()] : []), ...(report.moves ? ["after", "before"].map(byStanding) : [])];
const colourings = data.command === "plan"
  ? [...useColourings, ...verdictColourings.values()]
  : [...ownColourings, ...verdictColourings.values(), ...useColourings];

const newPods = new Set((report.placed || []).map((placed) => placed.pod));
const tiles = new Map();
let selected = null;

const colouring = () => colourings[byId("colouring").selectedIndex];

function showDetails() {
  if (!selected) return;
  const { name, zone, rack, cordoned, taints, labels, use, pods } = selected;
  const list = (title, items) => items.length > 0 && [element("h3", title), element("ul", items.map((item) => element("li", item)))];
  byId("details").replaceChildren(element("div",
    element("h2", name),
    element("p.faint", [zone !== "-" && `zone ${zone}`, rack && `rack ${rack}`, cordoned && "cordoned"].filter(Boolean).join(" · ")),
    colouring().describe(selected),
    element("h3", "Requested"),
    table(null, use.flatMap((one, at) => (one ? [[data.resources[at], one.words, `${one.percent}%`]] : []))),
    list(counted(pods.length, "pod"), pods.map((pod) => [pod, newPods.has(pod) && element("span.good", " new")])),
    list("Taints", taints),
    list("Labels", labels),
  ));
}

function paint() {
  const { judge, legend } = colouring();
  for (const [node, tile] of tiles) {
    const [tone, note] = judge(node);
    Object.assign(tile.dataset, { tone, note });
    tile.title = `${node.name}: ${note}`;
  }
  byId("legend").replaceChildren(...legend.map(([tone, words]) => {
    const swatch = element("span", words);
    swatch.dataset.tone = tone;
    return swatch;
  }));
  showDetails();
}

function select(node) {
  if (selected) tiles.get(selected).classList.remove("selected");
  selected = node;
  tiles.get(node).classList.add("selected");
  showDetails();
}

function drawMap() {
  const isDense = data.nodes.length > MOST_NAMED_TILES;
  const tileOf = (node) => {
    const tile = element("button.node", !isDense && node.name);
    tile.onclick = () => select(node);
    tiles.set(node, tile);
    return tile;
  };
  const drawRack = ([rack, nodes]) => [rack && element("h3", rack), element("div.rack", nodes.map(tileOf))];
  byId("map").classList.toggle("dense", isDense);
  for (const [zone, nodes] of groupBy(data.nodes, (node) => node.zone)) {
    const title = element("h2", zone === "-" ? "No zone" : zone, element("span.faint", ` · ${counted(nodes.length, "node")}`));
    byId("map").append(element("div.zone", title, groupBy(nodes, (node) => node.rack).map(drawRack)));
  }
}

function drawFix(fix) {
  const effect = fix.of > 1 ? `places ${fix.places} of ${fix.of} pods` : `it goes to ${fix.node}`;
  return element("li",
    element(fix.harmful ? "strong.bad" : "strong", fix.summary),
    element("span.faint", `: ${effect}`, fix.source && ` · ${fix.source}`),
    element("pre", fix.command),
    fix.caveats.map((caveat) => element("p.faint", caveat)),
  );
}

function drawCase(one) {
  const others = one.pods && one.pods.length > 1 ? ` and ${one.pods.length - 1} more like it` : "";
  const fate = one.node ? `goes to ${one.node}` : "Pending";
  const button = verdictColourings.has(one) && element("button", "Show on the map");
  if (button) {
    button.onclick = () => {
      byId("colouring").selectedIndex = colourings.indexOf(verdictColourings.get(one));
      paint();
      byId("colouring").scrollIntoView({ block: "nearest" });
    };
  }
  const reasonOf = ({ reason, nearest }) =>
    element("p", predicate(reason), element("span.faint", ` · ${nearest.node}: ${nearest.detail}`, nearest.pod && `: ${nearest.pod}`));
  const groups = one.groups || [];
  return element("div.card",
    element("h2", element("span", one.pod, others, ": ", element(one.node ? "span.good" : "span.bad", fate)), button),
    one.boundTo && element("p", `It runs on ${one.boundTo}, and is judged as if placed afresh.`),
    one.message && element("p.faint", one.message),
    [...(one.findings || []), ...(one.notes || [])].map((finding) => element("p", finding)),
    one.node && element("p", `Its QoS class is ${one.qosClass}.`),
    one.preemption && element("p", `Preemption would evict ${one.preemption.victims.join(", ")} from ${one.preemption.node}.`),
    one.fixes && one.fixes.length > 0 && [element("h3", "Fixes, each of which was tried"), element("ol", one.fixes.map(drawFix))],
    groups.length > 0 && [
      element("h3", "Nodes, by all that refuses them"),
      table(null, groups.map((group) => [counted(group.nodes, "node").replace(" ", "\u00a0"), group.reasons.map(reasonOf)])),
    ],
  );
}

/** The tables under the map: a title, the heads of the columns, the items, and the cells of one. */
function listings() {
  const victims = (report.placed || []).filter((placed) => placed.victims);
  const casualties = (report.outages || []).flatMap(({ lost, workloads }) => workloads.map((hurt) => ({ lost, ...hurt })));
  const skewOf = ({ topologyKey, skew, maxSkew }) => element("p.bad", `skew ${skew} over ${topologyKey}; maxSkew is ${maxSkew}`);
  const endOf = ({ stuck, skewed }) => [stuck ? element("span.bad", "sticks") : "completes", skewed.map(skewOf)];
  const pools = report.nodePools || {};
  const poolCells = (node) => [node.name, node.pool, node.zone, node.pods];
  return [
    ["Not judged", ["Object", "Why"], data.notJudged, (one) => [one.object, one.reason]],
    ["Assumed", ["What"], [data.decidedAs, ...data.assumed], (sentence) => [sentence]],
    ["Not created", ["Workload", "Pods", "Why"], report.notCreated, (one) => [one.workload, one.count, one.reason]],
    ["Not running", ["Pod", "Node", "Why"], report.notRunning, (one) => [one.pod, one.node, `${one.reason}: ${one.message}`]],
    ["Budgets that preemption breaks", ["Budget", "Victims"], report.brokenBudgets, (one) => [one.budget, one.victims.join(", ")]],
    ["Moves, in order", ["Pod", "From", "To", "Goal", "Why"], report.moves,
      (one) => [[one.pod, one.surge && element("span.faint", " (surge)")], one.from,
        [one.to, one.tieCount > 0 && element("span.faint", ` or ${one.tieCount} like it`)], one.goal, one.why]],
    ["Nodes to cordon", ["Node"], report.cordons, (name) => [name]],
    ["Left as it is", ["What", "Goal", "Problem", "Obstacle"], report.left, (one) => [one.subject, one.goal, one.problem, one.obstacle]],
    ["Nodes to add", ["Node", "Pool", "Zone", "For pods"], pools.add, poolCells],
    ["Nodes that could go", ["Node", "Pool", "Zone", "Pods to move"], pools.remove, poolCells],
    ["Little used, and kept", ["Node", "Kept by"], pools.keep, (node) => [node.name, node.obstacle]],
    ["Workloads that are hurt", ["Without", "Workload", "Harm"], casualties, (hurt) => [hurt.lost, hurt.workload, harmOf(hurt)]],
    ["Waits until its node is deleted", ["Without", "Pods"], (report.outages || []).filter((one) => one.waitingForNodeDeletion.length > 0),
      (one) => [one.lost, one.waitingForNodeDeletion.join(", ")]],
    ["Local data that is deleted", ["Pod", "Node"], (report.displaced || []).filter((one) => one.losesLocalData),
      (one) => [one.pod, one.from]],
    ["Blocks the drain", ["Pod", "Node", "Budget", "Why"], report.blocked, (one) => [one.pod, one.node, one.budget, one.reason]],
    ["Rollouts", ["Workload", "Updated", "Old", "End"], report.rollouts,
      (one) => [one.workload, one.updated, one.outdated, endOf(one)]],
    ["Displaced", ["Pod", "From", "To"], report.displaced,
      (one) => [one.pod, `${one.from} (${one.cause})`, one.to || element("span.bad", one.comesBack ? "no node" : "does not come back")]],
    ["Preempted", ["Pods", "From", "For"], victims, (one) => [one.victims.join(", "), one.node, one.pod]],
  ];
}

const textOf = (...fields) => fields.flat().filter((field) => typeof field === "string").join("\n").toLowerCase();

function drawCharts(wanted) {
  const card = (title, note, ...plots) => element("div.card", element("h2", title), element("p.faint", note),
    element("div.charts", plots.filter(Boolean).map((lines) => chart(lines, report.stepSeconds))));
  const drawWorkload = ({ workload, scalings, evictions, pendingSeconds, unservedShare, series }) => card(workload,
    `${counted(scalings, "scaling")}, ${counted(evictions, "eviction")}, pods Pending for ${duration(pendingSeconds)} in all, ` +
      `${Number((100 * unservedShare).toPrecision(3))}% of the load unserved.`,
    [["load", "accent", series.load], ["unserved", "bad", series.unserved]],
    [["replicas", "accent", series.replicas], ["ready", "good", series.ready]],
    [["CPU requested", "accent", series.cpuRequested]]);
  const { series, summary: { seconds, cost } } = report;
  const matching = report.workloads.filter((one) => textOf(one.workload).includes(wanted));
  const more = matching.length - MOST_CHARTED_WORKLOADS;
  byId("charts").replaceChildren(element("div",
    card("The cluster", `Each plot spans ${duration(seconds)}. The map below shows the end.`,
      [["nodes", "accent", series.nodes]], [["Pending pods", "bad", series.pending]],
      cost !== null && [["price per hour", "accent", series.pricePerHour]]),
    matching.slice(0, MOST_CHARTED_WORKLOADS).map(drawWorkload),
    more > 0 && element("p.faint", `and ${more} more; search to narrow them down`),
  ));
}

function drawFindings(wanted) {
  if (report.series) drawCharts(wanted);
  const matching = cases.filter((one) => textOf(one.pod, one.pods, one.workload, one.message).includes(wanted));
  const tables = listings().map(([title, heads, items, cellsOf]) => {
    const rows = (items || []).filter((item) => textOf(...Object.values(item)).includes(wanted));
    // Only the rows that are shown get their cells.
    const cells = rows.map((row, at) => at < MOST_ROWS && cellsOf(row));
    return rows.length > 0 && element("div.card", element("h2", title), table(heads, cells));
  });
  byId("findings").replaceChildren(element("div",
    matching.slice(0, MOST_ROWS).map(drawCase),
    matching.length > MOST_ROWS && element("p.faint", `and ${matching.length - MOST_ROWS} more; search to narrow them down`),
    tables,
  ));
}

function search() {
  const wanted = byId("search").value.trim().toLowerCase();
  const found = [];
  for (const [node, tile] of tiles) {
    node.text = node.text || textOf(node.name, node.labels, node.taints, node.pods);
    const isMatch = node.text.includes(wanted);
    tile.classList.toggle("dim", !isMatch);
    if (isMatch) found.push(node);
  }
  byId("matches").textContent = wanted && `${counted(found.length, "node")} found`;
  if (wanted && found.length === 1) select(found[0]);
  drawFindings(wanted);
}

function summary() {
  if (data.command === "rebalance") {
    const { moves, before, after } = report.summary;
    const figures = [["misplaced", "Misplaced pods"], ["hotNodes", "Hot nodes"], ["nodesInUse", "Nodes in use"], ["pending", "Pending"]];
    return [counted(moves, "move"), ...figures.map(([key, title]) => `${title}: ${before[key]} → ${after[key]}`)].join(" · ");
  }
  if (data.command === "simulate") {
    const { seconds, minNodes, maxNodes, nodeHours, cost } = report.summary;
    const price = cost === null ? "" : `, at a cost of ${cost.toFixed(2)}`;
    return `Over ${duration(seconds)}: ${minNodes} to ${counted(maxNodes, "node")}, ${nodeHours.toFixed(1)} node-hours${price}.`;
  }
  if (data.command === "survive") {
    const { survived, tried } = report.summary;
    return `The loss of one ${report.by} hurts a workload in ${tried - survived} of ${counted(tried, "case")}.`;
  }
  if (data.command === "plan") {
    const { placed, pending, notCreated, notRunning, victims, lost, blocked } = report.summary;
    const rest = [[notCreated, "not created"], [notRunning, "not running"], [victims, "preempted"],
      [lost, "lost"], [blocked, "not drained"]];
    const clauses = rest.map(([count, what]) => (count ? `, ${count} ${what}` : ""));
    return `${counted(placed, "pod")} placed, ${pending} Pending${clauses.join("")}.`;
  }
  const pending = cases.filter((one) => !one.node).reduce((sum, one) => sum + (one.pods ? one.pods.length : 1), 0);
  return `${counted(pending, "pod")} Pending, on ${counted(data.nodes.length, "node")}.`;
}

document.title = byId("title").textContent = `berth ${data.command}`;
byId("summary").textContent = summary() + (data.notJudged.length > 0 ? ` ${counted(data.notJudged.length, "object")} not judged.` : "");
byId("colouring").append(...colourings.map(({ name }) => element("option", name)));
byId("colouring").onchange = paint;
byId("search").oninput = search;
byId("theme").onclick = () => {
  const root = document.documentElement.dataset;
  const isDark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = isDark ? "light" : "dark";
};
drawMap();
paint();
drawFindings("");
