// Whatever comes from the server goes into the page as text, through `element`.

const MAX_SHOWN = 100_000;
const $ = (id) => document.getElementById(id);
let current = null;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

const badge = (word) => element("b", `badge ${word}`, word);
const showSummary = (...parts) => $("summary").replaceChildren(...parts);
const showError = (error) => showSummary(badge("Error"), error.message);

async function call(path, method = "GET", body = undefined) {
  const headers = { "Content-Type": "application/json", "X-Auth-Token": $("token").value };
  const response = await fetch(`api/v1/${path}`, { method, headers, body: JSON.stringify(body) });
  if (response.status === 401) {
    $("token-row").hidden = false;
    throw new Error("Enter this server's token.");
  }
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

// EventSource cannot send the token.
async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", piece; !(piece = await reader.read()).done; ) {
    const blocks = (rest + piece.value).split("\n\n");
    rest = blocks.pop();
    for (const block of blocks) {
      const found = block.match(/^event: (\w+)\n(?:id: \d+\n)?data: (.*)$/s);
      if (found) yield [found[1], JSON.parse(found[2])];
    }
  }
}

function showTest(test) {
  const figure = (value, unit, digits, name) =>
    element("td", "number", value === null ? "" : `${(value / unit).toFixed(digits)} ${name}`);
  const names = [element("td", "", test.name), element("td", "", badge(test.verdict))];
  const figures = [figure(test.cpu_time, 1e-3, 0, "ms"), figure(test.peak_memory, 2 ** 20, 1, "MiB")];
  $("tests").append(element("tr", "", ...names, ...figures));
  $("table").hidden = false;
}

function showText(title, text) {
  if (!text) return;
  const shown = text.length > MAX_SHOWN ? `${text.slice(0, MAX_SHOWN)}…` : text;
  $("texts").append(element("h2", "", title), element("pre", "", shown));
}

function showResult({ judgement }) {
  if (!judgement) return showSummary("Cancelled.");
  const { verdict, score, tests } = judgement;
  const count = `${judgement.tests_passed} of ${judgement.tests_total} tests passed`;
  const headline = { RAN: "It ran within the limits", CE: "Nothing was run", JE: "The judge failed" };
  showSummary(badge(verdict), headline[verdict] ?? count, score === null ? "" : `, score ${score}`);
  showText("Reason", judgement.message);
  showText("Compiler", judgement.compile_output);
  const test = tests.find((each) => each.verdict === verdict);
  showText(`Output of test ${test?.name}`, test?.stdout);
  showText(`Errors of test ${test?.name}`, test?.stderr);
}

async function judge() {
  const body = { source: $("source").value, language: $("language").value, all: true };
  if ($("problem").value) body.problem = $("problem").value;
  else body.tests = [{ input: $("input").value, answer: $("answer").value || null }];
  $("tests").replaceChildren();
  $("texts").replaceChildren();
  $("table").hidden = true;
  current = `submissions/${(await (await call("submissions", "POST", body)).json()).id}`;
  $("cancel").disabled = false;
  for await (const [name, data] of events(await call(`${current}/events`))) {
    if (name === "state") showSummary(data.state === "queued" ? "In the queue…" : "Judging…");
    if (name === "test") showTest(data);
    if (name === "result") return showResult(data);
  }
  throw new Error("The server has stopped.");
}

async function load() {
  const [languages, problems] = await Promise.all(
    ["languages", "problems"].map(async (path) => (await call(path)).json()),
  );
  const choice = ({ name, title, version }) =>
    new Option(`${title} ${version}`, name, false, name === "python");
  $("language").replaceChildren(...languages.filter((each) => each.available).map(choice));
  $("problem").length = 1;
  $("problem").append(...problems.map(({ name }) => new Option(name, name)));
}

$("form").addEventListener("submit", async (event) => {
  event.preventDefault();
  if ($("judge").disabled) return;
  $("judge").disabled = true;
  await judge().catch(showError);
  [$("judge").disabled, $("cancel").disabled] = [false, true];
});
$("form").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("form").requestSubmit();
});
$("cancel").addEventListener("click", () => call(`${current}/cancel`, "POST").catch(showError));
$("problem").addEventListener("change", () => ($("own").hidden = Boolean($("problem").value)));
$("token").addEventListener("change", () => load().then(() => showSummary("The token is right."), showError));
load().catch(showError);
