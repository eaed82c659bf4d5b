// The verdict panel, and the boxes over the picture.

import { VERDICTS, ofVerdict } from "./words.js";

const LABEL_PIXELS = 14;

export const element = (id) => document.getElementById(id);

/** Replaces whatever was said, verdict and boxes too. */
export function announce([headline, advice], decision = "") {
  // Screen readers speak every assignment.
  for (const [id, text] of [["decision", headline], ["advice", advice]]) {
    if (element(id).textContent !== text) element(id).textContent = text;
  }
  document.body.dataset.decision = decision;
  element("scale").hidden = true;
  element("boxes").replaceChildren();
}

/** `picture` is the size of what the regions refer to, if that is shown. */
export function showVerdict(verdict, picture, mirrored = false) {
  const { decision, score, threshold, regions } = verdict;
  announce(ofVerdict(verdict), decision);
  if (picture) drawRegions(regions, threshold, picture, mirrored);
  if (score === null) return;
  const [shown, needed] = distinctly(score, threshold);
  element("detail").textContent = `Liveness score ${shown}. Live needs ${needed}, at the mark.`;
  element("bar").ariaValueNow = score;
  element("score").style.width = `${100 * score}%`;
  element("threshold").style.left = `${100 * threshold}%`;
  element("scale").hidden = false;
}

/** With enough digits that a score just under the threshold does not look equal to it. */
function distinctly(score, threshold) {
  let digits = 3;
  while (digits < 8 && score < threshold && score.toFixed(digits) === threshold.toFixed(digits)) digits++;
  return [score.toFixed(digits), threshold.toFixed(digits)];
}

function drawRegions(regions, threshold, { width, height }, mirrored) {
  const drawing = element("boxes");
  drawing.setAttribute("viewBox", `0 0 ${width} ${height}`);
  const size = LABEL_PIXELS * Math.max(width / drawing.clientWidth, height / drawing.clientHeight);
  for (const { box, score, counted } of regions) {
    const x = mirrored ? width - box.x - box.width : box.x;
    const decision = score === null ? "no_decision" : score >= threshold ? "bona_fide" : "attack";
    const group = add(drawing, "g", { "data-decision": decision, class: counted ? "" : "uncounted" });
    add(group, "rect", { ...box, x });
    if (score === null) continue;
    // Colour alone would tell some people nothing.
    const y = Math.max(box.y - size / 2, size);
    const label = add(group, "text", { y, "font-size": size });
    label.textContent = VERDICTS[decision] + (counted ? "" : ", not counted");
    label.setAttribute("x", Math.max(0, Math.min(x, width - label.getComputedTextLength())));
  }
}

function add(parent, tag, attributes) {
  const child = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) child.setAttribute(name, value);
  return parent.appendChild(child);
}
