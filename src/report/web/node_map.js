// The nodes by pool and zone, each as one tile.

const MOST_LARGE_TILES = 300;
const MOST_MATCHES_LISTED = 8;

/**
 * @param {ClusterMap} map
 * @param {string} name
 * @param {number[]} positions Among the resources. The fullest of them counts.
 * @returns {Colouring}
 */
function byUse(map, name, positions) {
  /** @type {[number, string][]} */
  const tones = [[90, "full"], [75, "high"], [40, "half"], [0, "low"]];
  const looks = map.nodes.map((node) => {
    const percent = Math.max(-1, ...positions.map((at) => node.use[at]?.percent ?? -1));
    const tone = tones.find(([least]) => percent >= least)?.[1] ?? "none";
    return { tone, note: percent < 0 ? "none" : `${percent}%`, lines: [], pods: null };
  });
  /** @type {Colouring["legend"]} */
  const legend = [["low", "under 40%"], ["half", "40%"], ["high", "75%"], ["full", "90% up"]];
  return { name, legend, isOpening: true, looks, byNode: looks.map((_, at) => at) };
}

class NodeMap {
  /**
   * @param {ClusterMap} map
   * @param {NodeMap | null} earlier Its colouring and its selection are kept.
   */
  constructor(map, earlier) {
    this.map = map;
    this.colourings = [
      ...map.colourings,
      byUse(map, "use of the fullest resource", map.resources.map((_, at) => at)),
      ...map.resources.map((name, at) => byUse(map, `use of ${name}`, [at])),
    ];
    this.chooser = /** @type {HTMLSelectElement} */ (byId("colouring"));
    this.field = /** @type {HTMLInputElement} */ (byId("search"));
    const kept = earlier && this.chooser.value;
    const name = earlier && earlier.nameOfSelected();
    /** @type {number} */
    this.selected = map.nodes.findIndex((node) => node.name === name);
    /** @type {string[] | undefined} */
    this.texts = undefined;
    this.tiles = map.nodes.map((node, at) => this.drawTile(node, at));
    fill(this.chooser, this.colourings.map((one) => element("option", one.name)));
    this.chooser.value = kept && this.has(kept) ? kept : this.colourings.find((one) => one.isOpening)?.name ?? "";
    this.chooser.onchange = () => this.paint();
    this.field.oninput = () => this.search();
    this.drawPools();
    this.paint();
    this.dim();
  }

  /** @returns {string | undefined} */
  nameOfSelected() {
    return this.map.nodes[this.selected]?.name;
  }

  /** @param {string} name */
  has(name) {
    return this.colourings.some((one) => one.name === name);
  }

  /** @param {string} name Of a colouring. */
  show(name) {
    this.chooser.value = name;
    this.paint();
    this.chooser.focus();
    byId("nodes").scrollIntoView();
  }

  /**
   * @param {ClusterNode} node
   * @param {number} at
   */
  drawTile(node, at) {
    const tile = element(node.isNew ? "button.node.new" : "button.node");
    tile.tabIndex = -1;
    tile.onclick = () => this.select(at);
    return tile;
  }

  drawPools() {
    const { nodes } = this.map;
    const cpu = this.map.resources.indexOf("cpu");
    /** @param {number[]} members */
    const sum = (members) => {
      const prices = members.flatMap((at) => nodes[at].monthlyPrice ?? []);
      const use = members.reduce((total, at) => total + (nodes[at].use[cpu]?.percent ?? 0), 0) / members.length;
      const price = monthly(prices.reduce((a, b) => a + b, 0)) + (prices.length < members.length ? ` for ${prices.length}` : "");
      return ` · ${counted(members.length, "node")} · ${Math.round(use)}% of the CPU requested${prices.length > 0 ? ` · ${price}` : ""}`;
    };
    /** @type {(group: [string, number[]]) => Content} */
    const drawRack = ([rack, members]) => [rack && element("p.faint", rack), element("div.rack", members.map((at) => this.tiles[at]))];
    /** @type {(group: [string, number[]]) => Content} */
    const drawZone = ([zone, members]) =>
      element("div.zone", zone && element("h3", zone), groupBy(members, (at) => nodes[at].rack).map(drawRack));
    const pools = groupBy(nodes.map((_, at) => at), (at) => nodes[at].pool);
    const map = fill(byId("map"), pools.map(([pool, members]) => element("div.card.pool",
      element("p", element("span.strong", pool || (pools.length > 1 ? "In no pool" : "All nodes")), element("span.faint", sum(members))),
      element("div.zones", groupBy(members, (at) => nodes[at].zone).map(drawZone)),
    )));
    map.classList.toggle("dense", nodes.length > MOST_LARGE_TILES);

    // The whole map is one stop for the Tab key.
    const order = /** @type {HTMLElement[]} */ ([...map.querySelectorAll(".node")]);
    let stop = this.tiles[this.selected] || order[0];
    if (stop) stop.tabIndex = 0;
    map.onkeydown = (event) => {
      const at = order.indexOf(/** @type {HTMLElement} */ (event.target));
      /** @type {Record<string, number>} */
      const moves = { ArrowRight: at + 1, ArrowDown: at + 1, ArrowLeft: at - 1, ArrowUp: at - 1, Home: 0, End: order.length - 1 };
      const next = order[moves[event.key]];
      if (!next) return;
      event.preventDefault();
      stop.tabIndex = -1;
      (stop = next).tabIndex = 0;
      next.focus();
    };
  }

  /** @param {number} at */
  lookOf(at) {
    const { looks, byNode } = this.colourings[this.chooser.selectedIndex];
    return looks[byNode[at]];
  }

  paint() {
    this.tiles.forEach((tile, at) => {
      const { tone, note } = this.lookOf(at);
      Object.assign(tile.dataset, { tone, note, short: /\d+%?/.exec(note)?.[0] ?? "" });
      tile.title = `${this.map.nodes[at].name}: ${note}`;
      tile.ariaLabel = tile.title;
    });
    fill(byId("legend"), this.colourings[this.chooser.selectedIndex].legend.map(([tone, meaning]) => {
      const swatch = element("span", meaning);
      swatch.dataset.tone = tone;
      return swatch;
    }));
    this.select(this.selected);
  }

  /** @param {number} at -1 for none. */
  select(at) {
    this.tiles[this.selected]?.removeAttribute("aria-pressed");
    this.selected = at;
    const node = this.map.nodes[at];
    byId("details").classList.toggle("empty", !node);
    if (!node) {
      fill(byId("details"), element("p.faint", "Click a node for its pods, its use and its price."));
      return;
    }
    this.tiles[at].setAttribute("aria-pressed", "true");
    const close = button("Close", () => {
      this.select(-1);
      this.tiles[at].focus();
    });
    fill(byId("details"), element("h2", element("span", node.name), close),
      describeNode(node, this.map.resources, this.chooser.value, this.lookOf(at)));
  }

  /** Dims the nodes that the search does not find, and lists and returns the others. One of that very name is first. */
  dim() {
    const wanted = this.field.value.trim().toLowerCase();
    const { nodes } = this.map;
    if (wanted && !this.texts) {
      this.texts = nodes.map((node) => [node.name, node.labels, node.taints, node.pods, node.newPods].flat().join("\n").toLowerCase());
    }
    const found = nodes.map((_, at) => at).filter((at) => this.texts?.[at].includes(wanted) ?? true);
    const matching = new Set(found);
    this.tiles.forEach((tile, at) => tile.classList.toggle("dim", !matching.has(at)));
    const named = found.find((at) => nodes[at].name.toLowerCase() === wanted);
    const ordered = named === undefined ? found : [named, ...found.filter((at) => at !== named)];
    fill(byId("matches"), wanted && [`${counted(found.length, "node")} found`,
      ordered.slice(0, MOST_MATCHES_LISTED).map((at) => button(nodes[at].name, () => this.select(at)))]);
    return { wanted, found, named };
  }

  search() {
    const { wanted, found, named } = this.dim();
    if (wanted) this.select(named ?? (found.length === 1 ? found[0] : -1));
  }
}

/** @type {NodeMap | null} */
let nodeMap = null;

/**
 * @param {ClusterMap | null} map
 * @param {boolean} isSameQuestion
 */
function drawMap(map, isSameQuestion) {
  byId("nodes").hidden = !map || map.nodes.length === 0;
  nodeMap = map && new NodeMap(map, isSameQuestion ? nodeMap : null);
}
