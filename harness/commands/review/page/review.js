// The review page. All text from the project is set with textContent, and so never runs as HTML.

import { pictureAddress, play, spectrogram, stop } from "./spectrogram.js";

const element = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
const percent = (share) => `${Math.round(100 * share)}%`;
const interval = ({ low, high }) => (high - low < 1e-9 ? "all judged" : `90% interval ${percent(low)} to ${percent(high)}`);

const state = {
  target: null,
  speed: 1,
  examples: [],
  candidate: null,
  isSample: false,
  isWide: false,
  isNatural: false,
  isBusy: false,
  suggested: null,
};

async function ask(address, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(address, body && post).catch(() => null);
  if (!response || response.status === 403) {
    throw new Error("callmark has stopped. Earlier verdicts are saved: run `callmark review` again to go on.");
  }
  if (response.status === 409) throw new Error((await response.json()).error);
  if (!response.ok) throw new Error("That failed. The terminal that runs `callmark review` says why.");
  return response.json();
}

const askTarget = (path, body) => ask(`targets/${state.target}${path}`, body);

function say(text, isWarning = false) {
  element("message").textContent = text;
  element("message").classList.toggle("warning", isWarning);
}

function paragraph(text) {
  return Object.assign(document.createElement("p"), { textContent: text });
}

// Keys do nothing while an action runs, so no verdict falls on a candidate that has not been shown.
async function act(action) {
  if (state.isBusy) return;
  setBusy(true);
  try {
    await action();
  } catch (error) {
    say(error.message, true);
  } finally {
    element("target").value = state.target;
    setBusy(false);
  }
}

function setBusy(isBusy) {
  state.isBusy = isBusy;
  element("judging").ariaBusy = isBusy;
}

function playFigure(figure) {
  play(figure, state.isWide, state.isNatural);
}

const playCandidate = () => playFigure(element("candidate").querySelector("figure"));

function showButtons() {
  element("best").ariaPressed = !state.isSample;
  element("sample").ariaPressed = state.isSample;
  element("wide").ariaPressed = state.isWide;
  element("speed").hidden = state.speed === 1;
  element("speed").ariaPressed = !state.isNatural;
  element("speed").textContent =
    state.speed < 1 ? `${Math.round(1 / state.speed)}× slower` : `${state.speed}× faster`;
  for (const id of ["yes", "no", "unsure", "play"]) element(id).disabled = !state.candidate;
}

function showExamples() {
  const figures = state.examples.map((example, index) => {
    const figure = spectrogram(example, `targets/${state.target}/examples/${index}`, state.isWide);
    const key = Object.assign(document.createElement("kbd"), { textContent: index + 1 });
    figure.querySelector("figcaption").append(key, ` ${example.name}`);
    return figure;
  });
  const none = paragraph("This folder keeps no examples. Give them once more to `callmark detect`.");
  element("examples").replaceChildren(...(figures.length ? figures : [none]));
}

function scoreText(candidate) {
  // In the sample the score is hidden, since it would sway the verdict.
  if (state.isSample) return "Drawn at random, and never learnt from";
  if (candidate.score === null) return "";
  return `Score ${candidate.score}${candidate.is_detection ? "" : ", below the threshold"}`;
}

async function showCandidate(candidate) {
  let content = paragraph("There is nothing left to judge here.");
  if (candidate) {
    content = spectrogram(candidate, `candidates/${candidate.id}`, state.isWide);
    await document.adoptNode(content).querySelector("img").decode().catch(() => {
      say("Its picture could not be made. Is the recording still there?", true);
    });
  }
  stop();
  state.candidate = candidate;
  element("candidate").replaceChildren(content);
  element("candidate").dataset.id = candidate?.id ?? "";
  element("question").textContent = `Is this ${element("target").selectedOptions[0].text}?`;
  const place = candidate ? [candidate.site, candidate.name, candidate.clock.replace(/\.\d+/, " ")] : [];
  element("place").textContent = place.filter(Boolean).join(" · ");
  element("score").textContent = candidate ? scoreText(candidate) : "";
  showButtons();
  if (element("autoplay").checked) playCandidate();
}

function showProgress({ verdicts, detections, judged_detections: judged, away }) {
  element("counts").textContent =
    `${count(verdicts.yes)} yes · ${count(verdicts.no)} no · ${count(verdicts.unsure)} unsure`;
  Object.assign(element("progress"), { max: detections || 1, value: judged });
  element("progress-text").textContent = `${count(judged)} of ${count(detections)} detections judged.`;
  element("away").textContent = away.count ? `${count(away.count)} recording(s) left out. ${away.example}` : "";
}

// `first` is shown in place of the candidate whose turn it is.
async function showNext(first) {
  const next = await askTarget(`/next?sample=${state.isSample}`);
  await showCandidate(first ?? next.candidates[0]);
  showProgress(next);
  if (next.candidates[1]) new Image().src = pictureAddress(`candidates/${next.candidates[1].id}`, state.isWide);
  refreshQuality();
}

function precisionText({ current, verdicts, unsure }) {
  if (!current && verdicts) return "The sample holds no detection yet, only weaker candidates. Judge more of it.";
  if (!current) return "Judge a random sample to learn what share of the detections is right.";
  const scores = current.threshold === null ? "" : ` at scores from ${current.threshold}`;
  const leftOut = unsure ? ` (${count(unsure)} unsure left out)` : "";
  return `${interval(current)}${scores}, from ${count(verdicts)} random verdict(s)${leftOut}.`;
}

function suggestionText({ suggested, verdicts, fewest_verdicts: fewest }) {
  if (suggested) {
    const precision = `${percent(suggested.estimate)} (${interval(suggested)})`;
    return `A threshold of ${suggested.threshold} keeps ${count(suggested.candidates)}, at ${precision}.`;
  }
  if (verdicts < fewest) return `A threshold is suggested after ${fewest - verdicts} more of the sample.`;
  return "No threshold reaches that.";
}

let qualityTimer;

// It waits a moment, so that it never holds up a fast reviewer's next candidate.
function refreshQuality() {
  clearTimeout(qualityTimer);
  qualityTimer = setTimeout(() => showQuality().catch((error) => say(error.message, true)), 250);
}

async function showQuality() {
  const wanted = Math.min(Math.max(element("wanted").valueAsNumber || 90, 1), 100) / 100;
  const target = state.target;
  const quality = await askTarget(`/quality?wanted=${wanted}`);
  if (target !== state.target) return;
  state.suggested = quality.suggested?.threshold;
  element("precision").textContent = quality.current ? percent(quality.current.estimate) : "Not yet known";
  element("precision-text").textContent = precisionText(quality);
  element("suggestion").textContent = suggestionText(quality);
  element("use-threshold").hidden = !quality.suggested || state.suggested === quality.chosen;
  element("own-threshold").hidden = quality.chosen === null;
}

async function chooseTarget() {
  const target = element("target").value;
  Object.assign(state, await ask(`targets/${target}`), { target, isNatural: false });
  element("use-threshold").hidden = true;
  element("target").blur();
  showExamples();
  await showNext();
}

async function chooseOrder(isSample) {
  state.isSample = isSample;
  say("");
  await showNext();
}

async function judge(verdict) {
  if (!state.candidate) return;
  try {
    await ask(`candidates/${state.candidate.id}/verdict`, { verdict, is_sample: state.isSample });
    say(`Saved “${verdict}”.`);
  } finally {
    // If it was not saved, the same candidate shows again, unless a new search has replaced it.
    await showNext();
  }
}

async function undo() {
  const undone = await askTarget("/undo", {});
  state.isSample = undone.is_sample;
  say(`Took back “${undone.verdict}”.`);
  await showNext(undone.candidate);
}

async function learn() {
  stop();
  say("Learning from your verdicts… A detector that stores no features searches the recordings again.");
  element("learn").disabled = true;
  const learnt = await askTarget("/learn", {}).finally(() => (element("learn").disabled = false));
  const rest = learnt.outdated ? ` ${count(learnt.outdated)} recording(s) keep their old scores. ${learnt.problem}` : "";
  say(`Learnt from ${count(learnt.verdicts)} verdict(s), and reranked.${rest}`, learnt.outdated > 0);
  await showNext();
}

async function setThreshold(threshold) {
  await askTarget("/threshold", { threshold });
  say(threshold === null ? "The detector’s own threshold is used." : `The threshold is now ${threshold}.`);
  await showNext();
}

async function toggleWide() {
  state.isWide = !state.isWide;
  showExamples();
  await showCandidate(state.candidate);
}

function toggleSpeed() {
  state.isNatural = !state.isNatural;
  showButtons();
  playCandidate();
}

const ACTIONS = {
  yes: () => judge("yes"),
  no: () => judge("no"),
  unsure: () => judge("unsure"),
  undo,
  learn,
  play: playCandidate,
  wide: toggleWide,
  speed: toggleSpeed,
  best: () => chooseOrder(false),
  sample: () => chooseOrder(true),
  "use-threshold": () => setThreshold(state.suggested),
  "own-threshold": () => setThreshold(null),
};
const KEYS = {
  y: "yes", n: "no", u: "unsure", z: "undo", backspace: "undo", l: "learn",
  " ": "play", w: "wide", s: "speed", b: "best", r: "sample",
};

function onKey(event) {
  const key = event.key.toLowerCase();
  const isShortcut = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z");
  const isTyping = event.target.matches("select, input[type=number]");
  // Space belongs to a button or box that was reached with Tab.
  if (isShortcut || isTyping || (key === " " && event.target.matches("button, input"))) return;
  if (/^[1-9]$/.test(key)) playFigure(element("examples").querySelectorAll("figure")[key - 1]);
  if (!KEYS[key]) return;
  event.preventDefault();
  // A key that is held down would judge one candidate after another.
  if (!event.repeat) act(ACTIONS[KEYS[key]]);
}

function onClick(event) {
  const control = event.target.closest("button, input[type=checkbox]");
  if (event.detail) control?.blur();
  if (ACTIONS[control?.id]) act(ACTIONS[control.id]);
  if (event.target.closest("figure")) playFigure(event.target.closest("figure"));
}

document.addEventListener("keydown", onKey);
document.addEventListener("click", onClick);
element("target").addEventListener("change", () => act(chooseTarget));
element("wanted").addEventListener("input", refreshQuality);
element("wanted").addEventListener("keydown", (event) => event.key === "Enter" && event.target.blur());

act(async () => {
  const { project, targets } = await ask("targets");
  element("project").textContent = project;
  element("target").append(...targets.map(({ id, label }) => new Option(label, id)));
  await chooseTarget();
});
