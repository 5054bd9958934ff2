// Text from the stream only ever goes into `textContent`, so a station's name cannot become markup.
const byId = (id) => document.getElementById(id);
const setup = JSON.parse(byId("setup").textContent);
const ALARM = "#c1121f";
const POLL_MILLISECONDS = 500;

let latest = null;
let chosen = null; // The number of the event that was clicked. Otherwise the newest is shown.
const drawn = {};

// Redrawing what has not changed would drop the reader's focus, zoom and selection.
function hasChanged(part, content) {
  const before = drawn[part];
  drawn[part] = JSON.stringify(content);
  return drawn[part] !== before;
}

function plot(id, traces, extra = {}) {
  const { data, layout } = JSON.parse(setup.figures[id]);
  byId(id).style.height = `${layout.height}px`;
  const config = { displayModeBar: false, responsive: true };
  return Plotly.react(byId(id), [...data, ...traces], { ...layout, ...extra }, config);
}

function tile(id, value, tone, note) {
  byId(id).className = tone;
  byId(id).querySelector(".value").textContent = value;
  if (note !== undefined) byId(id).querySelector(".note").textContent = note;
}

function fillTable(id, rows) {
  const table = byId(id);
  table.tBodies[0].replaceChildren();
  return rows.map((cells) => {
    const row = table.tBodies[0].insertRow();
    cells.forEach((text, column) => {
      const className = table.tHead.rows[0].cells[column].className;
      Object.assign(row.insertCell(), { textContent: text, className });
    });
    return row;
  });
}

const moment = (timestamp) => timestamp.slice(0, -1).replace("T", " ");
const percent = (share) => (share === null ? "–" : `${(100 * share).toFixed(1)}%`);

function showNotices(notices) {
  if (!hasChanged("notices", notices)) return;
  byId("notices").hidden = !notices.length;
  byId("notices").textContent = notices.join("\n");
}

function showSummary({ problem, notices, timestamp, usable, garbled, count }) {
  const good = usable.filter(Boolean).length;
  const tone = good === usable.length ? "good" : 2 * good < usable.length ? "bad" : "warning";
  tile("stream", problem ? "No data" : "Live", problem ? "bad" : "good");
  tile("clock", timestamp?.slice(11, 19) ?? "–", "neutral", timestamp?.slice(0, 10) ?? "");
  tile("usable", `${good} of ${usable.length}`, tone, garbled ? `${garbled} garbled frames skipped` : "");
  tile("count", count, "neutral", "since the start");
  showNotices(problem ? [`No data: ${problem}. The monitor keeps trying.`, ...notices] : notices);
}

function showHealth({ stations, usable, recent }) {
  const rows = setup.pmus.map((bus, pmu) => [
    bus,
    stations[pmu] ?? "–",
    usable[pmu] ? "usable" : stations[pmu] === null ? "not in the stream" : "no good values",
    recent.voltage[pmu]?.toFixed(3) ?? "–",
    percent(recent.good[pmu]),
  ]);
  fillTable("health", rows).forEach((row, pmu) => row.classList.toggle("bad", !usable[pmu]));
  const x = recent.time;
  const traces = recent.traces.map((y, pmu) => ({ x, y, name: `Bus ${setup.pmus[pmu]}`, mode: "lines", line: { width: 1 } }));
  const { xaxis } = JSON.parse(setup.figures.recent).layout;
  plot("recent", traces, { showlegend: false, dragmode: false, xaxis: { ...xaxis, range: [-10, 0] } });
}

function showEvents(events, shown) {
  if (!hasChanged("events", [events[0]?.number, shown?.number])) return;
  const rows = events.map((event) => [moment(event.timestamp), event.event, percent(event.probability)]);
  fillTable("events", rows).forEach((row, index) => {
    const choose = () => {
      chosen = index === 0 ? null : events[index].number;
      show(latest);
    };
    Object.assign(row, { tabIndex: 0, onclick: choose, onkeydown: ({ key }) => key === "Enter" && choose() });
    row.classList.toggle("shown", events[index] === shown);
  });
  if (!shown) return;
  byId("headline").textContent = shown.event;
  byId("headline").className = shown.probability === null ? "warning" : "bad";
  const verdict = shown.reason ? `Unknown because ${shown.reason}` : `Probability ${percent(shown.probability)}`;
  byId("details").textContent = `${moment(shown.timestamp)} UTC. ${verdict}. Seen by ${shown.pmus} of ${setup.pmus.length} PMUs.`;
}

function showNetwork(located, down) {
  if (!hasChanged("network", [located, down])) return;
  const marks = (name, buses, marker) => {
    const [x, y] = [0, 1].map((axis) => buses.map((bus) => setup.places[bus][axis]));
    return { name, x, y, marker, mode: "markers", hoverinfo: "skip" };
  };
  const traces = [
    marks("PMU without good values", down, { symbol: "x-thin", size: 17, line: { color: "#8a5a00", width: 3 } }),
    marks("Event", located, { size: 40, color: `${ALARM}44`, line: { color: ALARM, width: 2.5 } }),
  ];
  plot("network", traces, { uirevision: "kept" });
}

async function showTraces(event) {
  if (!hasChanged("traces", [event?.number, event?.is_traced])) return;
  // The last event's traces keep the place while those of the new one are still being recorded.
  byId("traces").style.visibility = event?.is_traced ? "visible" : "hidden";
  if (!event?.is_traced) return;
  const asked = drawn.traces;
  const { time, traces } = await (await fetch(`traces/${event.number}`)).json();
  if (asked !== drawn.traces) return;
  byId("traces").hidden = false;
  for (const id of ["voltage", "angle"]) {
    const lines = traces.map((trace) => ({ x: time, y: trace[id], name: `Bus ${trace.bus}`, mode: "lines", line: { width: 1.5 } }));
    plot(id, lines, { showlegend: true });
  }
}

function show(state) {
  const shown = state.events.find((event) => event.number === chosen) ?? state.events[0];
  showSummary(state);
  showHealth(state);
  showEvents(state.events, shown);
  showNetwork(shown?.buses ?? [], setup.pmus.filter((_, pmu) => !state.usable[pmu]));
  return showTraces(shown);
}

async function poll() {
  try {
    latest = await (await fetch("state", { signal: AbortSignal.timeout(5000) })).json();
  } catch {
    tile("stream", "Unknown", "bad");
    showNotices(["The monitor does not answer. What this page shows is out of date."]);
    return;
  } finally {
    setTimeout(poll, POLL_MILLISECONDS);
  }
  if (latest.run === setup.run) await show(latest);
  else location.reload();
}

poll();
