// Shows one pair at a time, so the page is as quick with many pairs as with few.
// Names and texts reach the page only as text nodes, never as markup.

const STRIP_LENGTH = 9;
const PAGE_STEP = 100;
const ACROSS = "across parts";
const NOT_ACROSS = "not across parts";
const IDENTITY = [1, 0, 0, 0, 1, 0, 0, 0, 1];
const FILTERS = ["kind", "parts", "class", "mark", "name"];
// Frames of one video may look unlike each other, so each kind of link needs its own question.
const QUESTIONS = {
  near: "Is one an edited copy of the other, or are both of one object?",
  overlap: "Were both cut from one picture or recording?",
  view: "Do both show one object or scene?",
  sequence: "Are both from one video or scan, however much has moved?",
  unlinked: "Must these stay in one part?",
};
const OVERLAY_HINTS = {
  blend: "One picture lies on the other. Where they differ, edges are doubled.",
  difference: "Black is where the pictures agree.",
  blink: "The pictures take turns. What moves is what differs.",
};

const byId = (id) => document.getElementById(id);
const formatCount = (number) => number.toLocaleString("en");

function create(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// The data, in the order of `_page_data` in page.py and of `ReviewPair` in pairs.py.

const data = JSON.parse(byId("data").textContent);
const samples = new Map(
  data.samples.map(([position, id, className, parts, size, url, text]) => [
    position,
    { id, className, part: parts.join(" and "), size, url, text },
  ]),
);
// A video is shown at the moment that it shares with the other sample.
const atMoment = (sample, [milliseconds, url] = []) =>
  url ? { ...sample, url, seconds: milliseconds / 1000 } : sample;
const pairs = data.pairs.map(([a, b, kinds, score, crosses, isExact, verdict, alignment, ...moments]) => {
  const [matrix, outlineA, outlineB] = alignment ?? [];
  return {
    a: atMoment(samples.get(a), moments[0]),
    b: atMoment(samples.get(b), moments[1]),
    key: `foldproof:${data.dataset}:${Math.min(a, b)}:${Math.max(a, b)}`,
    kinds, score, crosses, isExact, verdict, matrix, outlineA, outlineB,
    mark: verdict,
  };
});
const pairByKey = new Map(pairs.map((pair) => [pair.key, pair]));

// The pairs that fit the filters, and the position among them of the one on show.
let listed = pairs;
let position = 0;

// Marks. Each has its own key in the browser's storage, so two tabs never undo each other's work.

const UNSAVED_KEY = `foldproof:${data.dataset}:unsaved`;
const VIEW_KEY = `foldproof:${data.dataset}:view`;

/** Run `action`, and warn if the browser's storage is switched off or full. */
function withStorage(action) {
  try {
    action();
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
    byId("no-storage").hidden = false;
  }
}

function loadMark(key) {
  const pair = pairByKey.get(key);
  if (!pair) return;
  const [mark, verdictThen] = localStorage.getItem(key)?.split("/") ?? [];
  // A verdict that reached pairs.csv after the mark was made is the newer of the two.
  const hasNewerVerdict = pair.verdict && pair.verdict !== verdictThen;
  pair.mark = mark === undefined || hasNewerVerdict ? pair.verdict : mark;
}

function setMark(mark) {
  const pair = listed[position];
  if (!pair || (pair.isExact && mark === "different")) return;
  pair.mark = mark;
  withStorage(() => localStorage.setItem(pair.key, `${mark}/${pair.verdict}`));
  setUnsaved(true);
  moveTo(mark ? position + 1 : position);
}

function setUnsaved(isUnsaved) {
  byId("save").classList.toggle("unsaved", isUnsaved);
  withStorage(() => localStorage.setItem(UNSAVED_KEY, isUnsaved));
}

/** Quote a cell. An apostrophe keeps a spreadsheet from running it, and readers from trimming it. */
function csvCell(text) {
  const escaped = /^[-+=@'\s]/.test(text) ? `'${text}` : text;
  return `"${escaped.replaceAll('"', '""')}"`;
}

function save() {
  const rows = pairs
    .filter((pair) => pair.mark)
    .map(({ a, b, mark }) => `${[a.id, b.id].sort().map(csvCell).join(",")},${mark}\n`);
  // Excel takes a file for UTF-8 only if it starts with a byte order mark.
  const file = new Blob(["\ufeffa,b,verdict\n", ...rows.sort()], { type: "text/csv" });
  create("a", { href: URL.createObjectURL(file), download: "pairs.csv" }).click();
  setUnsaved(false);
}

// Filters.

function partsOf({ a, b }) {
  return [a.part || "no part", b.part || "no part"].sort().join(" – ");
}

// For each filter with a list of choices, those that a pair fits.
const CHOICES_OF = {
  kind: (pair) => pair.kinds,
  parts: (pair) => [pair.crosses ? ACROSS : NOT_ACROSS, partsOf(pair)],
  class: ({ a, b }) => [...new Set([a.className, b.className])].filter(Boolean),
  mark: (pair) => [pair.mark || "unmarked"],
};

function fillFilter(name) {
  const counts = new Map();
  for (const choice of pairs.flatMap(CHOICES_OF[name])) {
    counts.set(choice, (counts.get(choice) ?? 0) + 1);
  }
  const { compare } = new Intl.Collator("en", { numeric: true });
  const select = byId(name);
  select.append(new Option("all", ""));
  for (const choice of [...counts.keys()].sort(compare)) {
    select.append(new Option(`${choice} (${formatCount(counts.get(choice))})`, choice));
  }
  select.parentElement.hidden = counts.size === 0;
}

/** List the pairs that fit. A pair stays listed when it is marked, so a slip can be undone. */
function applyFilters() {
  listed = pairs;
  for (const [name, choicesOf] of Object.entries(CHOICES_OF)) {
    const chosen = byId(name).value;
    if (chosen) listed = listed.filter((pair) => choicesOf(pair).includes(chosen));
  }
  const sought = byId("name").value.trim().normalize().toLowerCase();
  const hasName = (sample) => sample.id.toLowerCase().includes(sought);
  if (sought) listed = listed.filter(({ a, b }) => hasName(a) || hasName(b));
}

// Drawing.

function picture(sample, properties = {}) {
  return create("img", { src: sample.url, alt: sample.id, ...properties });
}

/** Return a box of the picture's own shape, so that 0 to 1 means the same in both. */
function frame(sample, ...layers) {
  const box = create("div", { className: "frame" }, picture(sample), ...layers);
  const image = box.firstChild;
  const setRatio = (width, height) => box.style.setProperty("--ratio", width / height || 1);
  setRatio(...sample.size);
  image.onload = () => setRatio(image.naturalWidth, image.naturalHeight);
  image.onerror = () => box.replaceWith(create("p", {}, `The picture is missing: ${sample.url}`));
  return box;
}

function outline(corners = []) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("viewBox", "0 0 1 1");
  svg.setAttribute("preserveAspectRatio", "none");
  const polygon = svg.appendChild(document.createElementNS(namespace, "polygon"));
  polygon.setAttribute("points", corners.join(" "));
  return svg;
}

/** Return a text in which the words that the other text lacks are highlighted. */
function quotation(text, otherText) {
  const split = (words) => words.split(/([\s,]+)/);
  const shared = new Set(split(otherText));
  const highlight = (word) => (shared.has(word) || !word.trim() ? word : create("mark", {}, word));
  return create("blockquote", {}, ...split(text).map(highlight));
}

function drawSample(figure, sample, other, corners) {
  let content = create("p", {}, "This sample has no preview.");
  if (sample.url) content = frame(sample, outline(corners));
  else if (sample.text) content = quotation(sample.text, other.text);
  const size = sample.size[0] ? sample.size.join(" × ") : "";
  figure.querySelector(".stage").replaceChildren(content);
  figure.querySelector(".part").textContent = sample.part;
  const time = sample.seconds ? `at ${sample.seconds} s` : "";
  const facts = [sample.className, size, time].filter(Boolean);
  figure.querySelector(".facts").textContent = facts.join(" · ");
  figure.querySelector(".name").textContent = sample.id;
}

// CSS transforms work in pixels, so the matrix is scaled whenever the overlay's size changes.
const overlayObserver = new ResizeObserver(([{ target, contentRect }]) => {
  const { width, height } = contentRect;
  const [xx, xy, x0, yx, yy, y0, wx, wy, w0] = listed[position]?.matrix ?? IDENTITY;
  const columns = [
    [xx, (yx * height) / width, 0, wx / width],
    [(xy * width) / height, yy, 0, wy / height],
    [0, 0, 1, 0],
    [x0 * width, y0 * height, 0, w0],
  ];
  target.querySelector(".layer").style.transform = `matrix3d(${columns.flat()})`;
});

function drawOverlay(pair) {
  const [figure, mode] = [byId("overlay"), byId("mode").value];
  const hasPictures = Boolean(pair.a.url && pair.b.url);
  byId("mode").parentElement.hidden = !hasPictures;
  figure.hidden = !hasPictures || mode === "off";
  overlayObserver.disconnect();
  if (figure.hidden) return;
  const box = frame(pair.b, picture(pair.a, { className: "layer", alt: "" }));
  const alignment = pair.matrix || pair.isExact ? "Aligned." : "Not aligned.";
  figure.className = mode;
  figure.querySelector(".stage").replaceChildren(box);
  figure.querySelector("figcaption").textContent = `${alignment} ${OVERLAY_HINTS[mode]}`;
  overlayObserver.observe(box);
}

function describe(pair) {
  const phrases = [pair.kinds.join(" and ")];
  if (pair.score !== null) phrases.push(`score ${pair.score.toFixed(2)}`);
  if (pair.crosses) phrases.push(ACROSS);
  if (pair.mark) phrases.push(`marked ${pair.mark}`);
  return phrases.join(" · ");
}

function question(pair) {
  if (pair.isExact) return "Exact copies cannot be marked different.";
  // A verdict of different removes every link of a pair, so the widest question is asked.
  const kind = Object.keys(QUESTIONS).findLast((name) => pair.kinds.includes(name));
  return QUESTIONS[kind ?? "unlinked"];
}

/** Draw the neighbouring pairs. This also loads their pictures before they are needed. */
function drawStrip() {
  const centred = position - Math.floor(STRIP_LENGTH / 2);
  const first = Math.max(0, Math.min(centred, listed.length - STRIP_LENGTH));
  const thumbnail = (sample) =>
    sample.url ? picture(sample, { alt: "" }) : create("span", {}, sample.text || sample.id);
  const buttons = listed.slice(first, first + STRIP_LENGTH).map((pair, offset) => {
    const index = first + offset;
    const properties = {
      className: pair.mark,
      ariaCurrent: index === position,
      // The arrow keys reach these pairs, so Tab need not stop at each.
      tabIndex: -1,
      onclick: () => moveTo(index),
    };
    const label = create("b", {}, `${formatCount(index + 1)} · ${pair.mark || pair.kinds[0]}`);
    return create("button", properties, thumbnail(pair.a), thumbnail(pair.b), label);
  });
  byId("strip").replaceChildren(...buttons);
}

function drawTally() {
  const count = (mark) => formatCount(pairs.filter((pair) => pair.mark === mark).length);
  byId("tally").textContent =
    `${count("same")} same · ${count("different")} different · ${count("")} unmarked`;
}

function draw() {
  const pair = listed[position];
  drawTally();
  byId("nothing").hidden = Boolean(pair);
  byId("pair").hidden = !pair;
  if (!pair) return;
  Object.assign(byId("summary"), { textContent: describe(pair), className: pair.mark });
  byId("question").textContent = question(pair);
  drawSample(byId("a"), pair.a, pair.b, pair.outlineA);
  drawSample(byId("b"), pair.b, pair.a, pair.outlineB);
  drawOverlay(pair);
  drawStrip();
  for (const mark of ["same", "different"]) byId(mark).ariaPressed = pair.mark === mark;
  byId("different").disabled = pair.isExact;
  Object.assign(byId("position"), { value: position + 1, max: listed.length });
  byId("count").textContent = formatCount(listed.length);
}

// Moving about.

function moveTo(wanted) {
  position = Math.max(0, Math.min(wanted, listed.length - 1));
  draw();
  const controls = Object.fromEntries([...FILTERS, "mode"].map((id) => [id, byId(id).value]));
  const view = JSON.stringify({ controls, key: listed[position]?.key });
  withStorage(() => sessionStorage.setItem(VIEW_KEY, view));
}

function moveToNextUnmarked() {
  const needsMark = (pair) => !pair.mark && !pair.isExact;
  const later = listed.findIndex((pair, index) => index > position && needsMark(pair));
  const found = later >= 0 ? later : listed.findIndex(needsMark);
  if (found >= 0) moveTo(found);
}

function nextOverlayMode() {
  const select = byId("mode");
  select.selectedIndex = (select.selectedIndex + 1) % select.length;
  moveTo(position);
}

/** Go back to the filters and the pair that this tab showed before it was reloaded. */
function restoreView() {
  const { controls = {}, key } = JSON.parse(sessionStorage.getItem(VIEW_KEY)) ?? {};
  for (const [id, value] of Object.entries(controls)) {
    byId(id).value = value;
    // A new audit may have no pair of that kind or class.
    if (byId(id).selectedIndex < 0) byId(id).selectedIndex = 0;
  }
  applyFilters();
  position = listed.indexOf(pairByKey.get(key));
}

const BUTTON_ACTIONS = {
  same: () => setMark("same"),
  different: () => setMark("different"),
  unmark: () => setMark(""),
  previous: () => moveTo(position - 1),
  next: () => moveTo(position + 1),
  "next-unmarked": moveToNextUnmarked,
  save,
};
const KEY_ACTIONS = {
  s: BUTTON_ACTIONS.same,
  d: BUTTON_ACTIONS.different,
  u: BUTTON_ACTIONS.unmark,
  arrowleft: BUTTON_ACTIONS.previous,
  arrowright: BUTTON_ACTIONS.next,
  n: moveToNextUnmarked,
  o: nextOverlayMode,
  pageup: () => moveTo(position - PAGE_STEP),
  pagedown: () => moveTo(position + PAGE_STEP),
  home: () => moveTo(0),
  end: () => moveTo(Infinity),
  "/": () => byId("name").select(),
};

function actionFor(event) {
  const key = event.key.toLowerCase();
  if (event.ctrlKey || event.metaKey) return key === "s" ? save : null;
  if (event.altKey) return null;
  if (event.target.matches("input")) {
    return ["enter", "escape"].includes(key) ? () => event.target.blur() : null;
  }
  // A key that is held down would mark pairs that nobody has seen.
  if (event.repeat && ["s", "d"].includes(key)) return null;
  return KEY_ACTIONS[key];
}

addEventListener("keydown", (event) => {
  const action = actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});
addEventListener("storage", ({ key }) => {
  if (!pairByKey.has(key)) return;
  loadMark(key);
  byId("save").classList.add("unsaved");
  draw();
});
for (const [id, action] of Object.entries(BUTTON_ACTIONS)) byId(id).onclick = action;
byId("position").onchange = ({ target }) => moveTo(Math.trunc(target.value) - 1);
byId("mode").onchange = () => moveTo(position);
byId("filters").oninput = () => {
  applyFilters();
  moveTo(0);
};

["kind", "parts", "class"].forEach(fillFilter);
withStorage(() => {
  Object.keys(localStorage).forEach(loadMark);
  byId("save").classList.toggle("unsaved", localStorage.getItem(UNSAVED_KEY) === "true");
  restoreView();
});
moveTo(position);
