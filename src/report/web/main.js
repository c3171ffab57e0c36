/**
 * @param {number} exitCode
 * @param {string} summary
 */
function drawVerdict(exitCode, summary) {
  const verdict = fill(byId("verdict"), ["OK", "Needs attention", "No answer"][exitCode]);
  Object.assign(verdict.dataset, { exitCode, tone: exitCode === 0 ? "good" : "full" });
  fill(byId("summary"), summary);
}

/**
 * @param {Answer} answer
 * @param {boolean} isSameQuestion
 */
function drawAnswer(answer, isSameQuestion) {
  const { command, source, time, exitCode, blocks, map, charts } = answer;
  prices.currency = answer.currency;
  document.title = `berth ${command}`;
  fill(byId("title"), document.title);
  fill(byId("source"), `${source} · ${new Date(time * 1000).toISOString().slice(0, 19).replace("T", " ")} UTC`);
  const headline = blocks.find(({ kind }) => kind === "headline") || blocks.find(({ kind }) => kind === "text");
  drawVerdict(exitCode, headline?.text ?? "");
  drawMap(map, isSameQuestion);
  fill(byId("findings"), drawBlocks(blocks.filter((block) => block !== headline)));
  drawCharts(charts);
}

/** @type {Answer | null} */
const given = JSON.parse(byId("data").textContent ?? "");

byId("theme").onclick = () => {
  const root = document.documentElement.dataset;
  const isDark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = isDark ? "light" : "dark";
  drawCharts(given && given.charts);
};

if (given) drawAnswer(given, false);
else follow(drawAnswer);
