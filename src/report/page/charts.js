// The plots of a simulation. Each series has a value for each step of time.
/* exported chart, duration */
"use strict";

function duration(seconds) {
  const parts = [[86400, Infinity, "d"], [3600, 24, "h"], [60, 60, "m"], [1, 60, "s"]]
    .map(([size, most, unit]) => [Math.floor(seconds / size) % most, unit]);
  return parts.filter(([count]) => count > 0).map((part) => part.join("")).join(" ") || "0s";
}

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** `lines` are [name, tone, series], on one scale from zero. Under the pointer, the caption gives their values. */
function chart(lines, stepSeconds) {
  const steps = lines[0][2].length;
  const peak = Math.max(...lines.flatMap(([, , series]) => series));
  const stairs = (series) => series.map((value, at) => `${at ? "V" : "M0 "}${100 - (100 * value) / (peak || 1)}H${at + 1}`).join("");
  const title = lines.map(([name]) => name).join(" and ");
  const plot = shape("svg", { viewBox: `0 -2 ${steps} 104`, preserveAspectRatio: "none", role: "img", "aria-label": title },
    ...lines.map(([, tone, series]) => shape("path", { class: tone, d: stairs(series) })));
  const caption = document.createElement("figcaption");
  const words = (text, className) => Object.assign(document.createElement("span"), { textContent: text, className });
  const tell = (when, valueOf) => caption.replaceChildren(
    ...lines.map(([name, tone, series]) => words(`${name} ${Number(valueOf(series).toPrecision(4))}`, tone)), words(when, "faint"));
  plot.onpointerleave = () => tell("at most", (series) => Math.max(...series));
  plot.onpointermove = ({ offsetX }) => {
    const at = Math.max(0, Math.min(steps - 1, Math.floor((offsetX / plot.clientWidth) * steps)));
    tell(`at ${duration(at * stepSeconds)}`, (series) => series[at]);
  };
  plot.onpointerleave();
  const figure = document.createElement("figure");
  figure.append(caption, plot);
  return figure;
}
