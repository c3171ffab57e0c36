// What the page adds when berth ui serves it: questions, what-ifs, and following the cluster.
// The question is in the URL's fragment, as the server takes it, so that Back and bookmarks work.

const POLL_MILLISECONDS = 2000;
const WHAT_IFS = ["lose", "drain", "scale"];
const ZONE_LABEL = "topology.kubernetes.io/zone";
const QUESTIONS = [
  ["Status", "command=status"],
  ["Pending pods", "command=explain"],
  ["Losing a zone", "command=survive&by=zone"],
  ["Losing a node", "command=survive&by=node"],
];

let isServed = false;
/** @type {Set<string>} */
let workloadNames = new Set();

const question = () => new URLSearchParams(location.hash.slice(1) || QUESTIONS[0][1]);
const whatIfs = () => [...question()].filter(([key]) => WHAT_IFS.includes(key));

/**
 * @param {string} label
 * @param {string | string[][]} query
 */
function link(label, query) {
  return Object.assign(element("a", label), { href: `#${new URLSearchParams(query)}` });
}

/**
 * A link to its cause and its fixes, if the text names a workload.
 * @param {string} text
 */
function linkTo(text) {
  return workloadNames.has(text) ? link(text, [["command", "explain"], ["name", text], ...whatIfs()]) : text;
}

/** @param {string[][]} changes */
function askPlan(changes) {
  location.hash = `${new URLSearchParams(changes.length > 0 ? [["command", "plan"], ...changes] : QUESTIONS[0][1])}`;
}

/**
 * Adds to the what-ifs that there are. A workload is scaled only once.
 * @param {string} kind
 * @param {string} value
 */
function addWhatIf(kind, value) {
  /** @param {string} text */
  const subject = (text) => (kind === "scale" ? text.split("=")[0] : text);
  askPlan([...whatIfs().filter(([key, other]) => key !== kind || subject(other) !== subject(value)), [kind, value]]);
}

/**
 * @param {ClusterNode} node
 * @returns {Content}
 */
function actionsOn(node) {
  return isServed && !node.isNew && element("div.bar",
    button("Drain this node", () => addWhatIf("drain", node.name)),
    button("Lose this node", () => addWhatIf("lose", node.name)),
    link("Why does it stay?", [["command", "explain"], ["name", `node/${node.name}`]]),
  );
}

/** @param {ClusterMap} map */
function drawWhatIf(map) {
  const zones = groupBy(map.nodes.filter((node) => node.zone), (node) => node.zone).map(([zone]) => zone);
  const scalable = map.workloads.filter(({ replicas }) => replicas !== null);
  const workload = /** @type {HTMLSelectElement} */ (element("select", scalable.map(({ name }) => element("option", name))));
  const count = Object.assign(document.createElement("input"), { type: "number", min: "0", required: true, ariaLabel: "Replicas" });
  const named = question().get("name");
  if (scalable.some(({ name }) => name === named)) workload.value = named ?? "";
  const showReplicas = () => (count.value = `${scalable[workload.selectedIndex]?.replicas ?? 1}`);
  workload.onchange = showReplicas;
  showReplicas();
  const form = element("form.bar", element("label", "Scale ", workload), "to", count, element("button", "Try it"));
  form.onsubmit = (event) => {
    event.preventDefault();
    addWhatIf("scale", `${workload.value}=${count.value}`);
  };
  fill(byId("what-if"), element("h2", "What if"),
    element("div.bar", zones.map((zone) => button(`Lose ${zone}`, () => addWhatIf("lose", `${ZONE_LABEL}=${zone}`)))),
    scalable.length > 0 && form,
    element("p.faint", "To drain or lose one node, click it below. Your cluster is never changed."),
  ).hidden = false;
}

/** @param {string | undefined} same */
function drawQuestion(same) {
  const changes = whatIfs();
  /** @type {(change: string[]) => HTMLElement} */
  const undo = (change) => button(`Undo: ${change.join(" ")}`, () => askPlan(changes.filter((other) => other !== change)));
  fill(byId("asked"), changes.length > 0 && element("div.bar", "What if:", changes.map(undo)), same && drawCommand([same]));
  fill(byId("questions"), QUESTIONS.map(([label, query]) =>
    Object.assign(link(label, query), { ariaCurrent: `${`${question()}` === query}` }))).hidden = false;
}

/** @param {string} path */
async function ask(path) {
  const token = new URLSearchParams(location.search).get("token");
  const response = await fetch(path, { headers: { Authorization: `Bearer ${token}` } });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @param {(answer: Answer, isSameQuestion: boolean) => void} draw */
function follow(draw) {
  isServed = true;
  const main = /** @type {HTMLElement} */ (document.querySelector("main"));
  let version = "";
  let turn = 0;

  /** @param {string} message */
  const fail = (message) => {
    drawVerdict(2, message);
    fill(byId("findings"));
    drawMap(null, false);
  };

  /** @param {boolean} isSameQuestion */
  const refresh = async (isSameQuestion) => {
    const own = ++turn;
    main.ariaBusy = `${!isSameQuestion}`;
    /** @type {Served} */
    const served = await ask(`/answer?${question()}`).catch(() => ({ error: "berth ui does not answer. Has it stopped?", version: "" }));
    if (own !== turn) return;
    main.ariaBusy = "false";
    version = served.version;
    drawQuestion("error" in served ? undefined : served.same);
    if ("error" in served) return fail(served.error);
    workloadNames = new Set(served.map?.workloads.map(({ name }) => name));
    const open = new Set([...document.querySelectorAll("details[open] > summary")].map((one) => one.textContent));
    const stops = () => /** @type {HTMLElement[]} */ ([...document.querySelectorAll("a, button, summary")]);
    const focused = stops().indexOf(/** @type {HTMLElement} */ (document.activeElement));
    draw(served, isSameQuestion);
    if (!isSameQuestion) {
      if (served.map) drawWhatIf(served.map);
      return scrollTo(0, 0);
    }
    document.querySelectorAll("details").forEach((one) => (one.open = open.has(one.children[0].textContent)));
    stops()[focused]?.focus({ preventScroll: true });
  };

  const poll = async () => {
    const started = performance.now();
    if (!document.hidden && main.ariaBusy !== "true") {
      const latest = await ask("/version").catch(() => null);
      if (latest?.version !== version) await refresh(!byId("what-if").hidden);
    }
    // An answer that takes long is asked for less often.
    setTimeout(poll, Math.max(POLL_MILLISECONDS, 4 * (performance.now() - started)));
  };

  addEventListener("hashchange", () => refresh(false));
  refresh(false).then(poll);
}
