// The answer, as the terminal has it.

/** @param {string[]} lines */
function drawCommand(lines) {
  const text = element("pre", lines.join("\n"));
  const copy = button("Copy", (pressed) => {
    getSelection()?.selectAllChildren(text);
    navigator.clipboard?.writeText(lines.join("\n")).then(() => fill(pressed, "Copied"), () => fill(pressed, "Selected"));
  });
  return element("div.command", text, copy);
}

/** @param {Block} block */
function drawTable({ lines: titles, rows }) {
  // On a phone, a column of sentences needs no title.
  const isBrief = titles.map((_, column) => rows.every((cells) => (cells[column]?.[0].length ?? 0) < 60));
  /** @type {(cell: Cell, column: number) => HTMLElement} */
  const drawCell = ([text, tone, note], column) => {
    const cell = element("td", element(`span.${tone}`, linkTo(text)), note && element("p.faint", note));
    cell.classList.toggle("name", !text.includes(" "));
    if (titles[column] && isBrief[column]) cell.dataset.title = titles[column];
    return cell;
  };
  return element("div.scrolls", element("table.titled",
    element("thead", titles.length > 0 && element("tr", titles.map((title) => element("th", title)))),
    element("tbody", rows.map((cells) => element("tr", cells.map(drawCell)))),
  ));
}

/** @param {Block} block */
function drawFold({ text, folded }) {
  const show = nodeMap?.has(`verdict on ${text}`) && button("Show on the map", () => nodeMap?.show(`verdict on ${text}`));
  return element("details", element("summary", text), drawBlocks(folded), show);
}

/**
 * @param {Block} block
 * @returns {HTMLElement}
 */
function drawBlock(block) {
  if (block.kind === "command") return drawCommand(block.lines);
  if (block.kind === "table") return drawTable(block);
  if (block.kind === "fold") return drawFold(block);
  return element(`p.${block.tone}`, block.text);
}

/**
 * What is between two gaps is one card.
 * @param {Block[]} blocks
 * @returns {HTMLElement[]}
 */
function drawBlocks(blocks) {
  const cards = [element("div.card")];
  for (const block of blocks) {
    if (block.kind === "gap") {
      cards.push(element("div.card"));
    } else {
      const drawn = drawBlock(block);
      drawn.classList.toggle("indented", block.indent > 0);
      drawn.classList.toggle("twice", block.indent > 2 && block.kind !== "command");
      cards[cards.length - 1].append(drawn);
    }
  }
  return cards.filter((card) => card.hasChildNodes());
}
