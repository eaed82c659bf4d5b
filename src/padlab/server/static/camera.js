// The service's own page adds a token form, a group menu and uploads to the browser component.
// It also plays the back end's part in a session, which a real site must keep out of the browser.

import "../web/padlab-check.js";
import { WORDS } from "../web/words.js";

const RETRY_MS = 1000;
const PATIENCE_MS = 8000;
// This page's visitor usually runs the service too, and so can do more than the component's words suppose.
const OPERATORS_WORDS = {
  stopped: ["No connection", "The service cannot be reached. Check that it is running, then try again."],
  forbidden: ["Not allowed", "Open this page at localhost, or start the service with a token."],
  insecure: ["Camera not allowed here", "Open this page over HTTPS or at localhost."],
};

const element = (id) => document.getElementById(id);
const check = element("check");
let mostBytes;

function notify(text) {
  if (element("notice").textContent !== text) element("notice").textContent = text;
  element("notice").hidden = !text;
}

function askForToken(error = check.token ? "That token is wrong. Paste it again." : "") {
  check.stop();
  check.hidden = element("modes").hidden = true;
  notify("Token needed. Whoever runs this service has it.");
  element("sign-in").hidden = false;
  element("token-error").textContent = error;
  element("token").setAttribute("aria-invalid", Boolean(error));
  element("token").focus();
  element("token").select();
}

function ask(route, request = {}) {
  const headers = check.token ? { Authorization: `Bearer ${check.token}` } : {};
  return fetch(route, { headers, signal: AbortSignal.timeout(PATIENCE_MS), ...request });
}

async function connect() {
  const response = await ask("v1/detector").catch(() => {});
  if (response?.status === 401) return askForToken();
  if (response?.ok) return show(await response.json());
  notify(OPERATORS_WORDS[response?.status === 403 ? "forbidden" : "stopped"].join(". "));
  setTimeout(connect, RETRY_MS);
}

function show({ modality, model, caution, synthetic, groups, group_column, max_bytes, max_pixels, max_seconds }) {
  element("subject").textContent = modality;
  element("detector").textContent = `Detector: ${model}.`;
  element("caution").textContent = caution;
  element("synthetic").hidden = !synthetic;
  element("grouping").hidden = !groups.length;
  element("group-column").textContent = group_column;
  element("group").replaceChildren(...["", ...groups].map((name) => new Option(name, name)));
  const limits = `The limits are ${max_bytes / 1e6} MB, ${max_pixels / 1e6} megapixels and ${max_seconds} s.`;
  mostBytes = max_bytes;
  check.words = {
    ...OPERATORS_WORDS,
    ready: ["Ready", "Start the camera, or upload or drop a photo or a short video."],
    badFile: [WORDS.no_decision, WORDS.unreadable],
    tooLarge: [WORDS.no_decision, `${WORDS.over_limit} ${limits}`],
    group: ["Not checked", `Choose a ${group_column} above, then try again.`],
  };
  check.setAttribute("modality", modality);
  element("modes").hidden = modality !== "face";
  setMode();
  const hadForm = !element("sign-in").hidden;
  element("sign-in").hidden = true;
  check.hidden = false;
  if (hadForm) check.focus();
}

function setMode() {
  check.session = element("by-session").checked && !element("modes").hidden ? openSession : undefined;
  check.stop();
  notify("");
}

async function openSession() {
  // Each session gets a new user, so that someone who tries out attacks does not run out of attempts.
  const body = JSON.stringify({ user: crypto.randomUUID(), group: element("group").value || undefined });
  const response = await ask("v1/sessions", { method: "POST", body: new Blob([body], { type: "application/json" }) });
  if (response.status === 401) askForToken();
  if (response.status !== 422) return response;
  if (!element("grouping").hidden && !element("group").value) {
    check.stop();
    return notify(check.words.group[1]);
  }
  const { detail } = await response.json();
  element("modes").hidden = true;
  setMode();
  check.start();
  notify(`${detail} Each frame is judged on its own instead.`);
}

async function showSession({ id }) {
  const route = `v1/sessions/${id}`;
  const response = await ask(route);
  if (!response.ok) throw new Error(`The service answered ${response.status}.`);
  const result = await response.json();
  const picture = result.decision === "bona_fide" ? await (await ask(`${route}/picture`)).blob() : undefined;
  check.showResult({ ...result, threshold: result.settings.threshold }, picture);
  await ask(route, { method: "DELETE" }).catch(() => {}); // Otherwise the service drops it a few minutes later.
}

function upload([file, ...others]) {
  if (!file || check.hidden) return;
  if (file.size > mostBytes) {
    check.stop();
    return notify(check.words.tooLarge[1]);
  }
  check.checkFile(file);
  if (others.length) notify(`One file is checked at a time. This is ${file.name}.`);
}

check.addEventListener("start", () => notify(""));
check.addEventListener("problem", ({ detail }) => detail.problem === "token" && askForToken());
check.addEventListener("done", ({ detail }) =>
  showSession(detail).catch(() => notify("The session's result could not be read. Try again.")),
);
element("modes").onchange = setMode;
element("group").onchange = ({ target }) => check.setAttribute("group", target.value);
element("choose").onclick = () => element("upload").click();
element("upload").onchange = ({ target }) => {
  upload(target.files);
  target.value = ""; // This lets the same file be chosen again.
};
element("sign-in").onsubmit = (event) => {
  event.preventDefault();
  const token = element("token").value.trim();
  if (!token) return askForToken("Enter the token.");
  if (/[^!-~]/.test(token)) return askForToken("A token has no spaces or accents. Paste it again.");
  element("token-error").textContent = ""; // This lets a second wrong token be announced too.
  check.token = token;
  connect();
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  upload(event.dataTransfer.files);
};
connect();
