// All that is known of one node.

const prices = { currency: "" };

/** @param {number} price */
const monthly = (price) => `${prices.currency}${price.toLocaleString("en", { maximumFractionDigits: price < 100 ? 2 : 0 })} a month`;

/**
 * @param {ClusterNode} node
 * @param {string[]} resources
 * @param {string} colouring
 * @param {Look} look
 * @returns {Content}
 */
function describeNode(node, resources, colouring, look) {
  /** @type {(title: string, items: Content[]) => Content} */
  const list = (title, items) => items.length > 0 && [element("h3", title), element("ul", items.map((item) => element("li", item)))];
  const facts = [node.isNew && "would be added", node.type, node.pool && `pool ${node.pool}`, node.zone && `zone ${node.zone}`,
    node.rack && `rack ${node.rack}`, node.monthlyPrice !== null && monthly(node.monthlyPrice), node.cordoned && "cordoned"];
  const pods = look.pods || [...node.newPods.map((pod) => [pod, element("span.good", " new")]), ...node.pods];
  return [
    element("p.faint", facts.filter(Boolean).join(" · ")),
    actionsOn(node),
    list(`${colouring}: ${look.note}`, look.lines),
    !look.pods && list("Requested", node.use.flatMap((one, at) => (one ? [`${resources[at]}: ${one.words} (${one.percent}%)`] : []))),
    list(counted(pods.length, "pod"), pods),
    list("Taints", node.taints),
    list("Labels", node.labels),
  ];
}
