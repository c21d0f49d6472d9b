// Many runs: the list, the batches and the statistics.

import { get } from "./api.js";
import { badge, count, go, h, problem, runAddress, section, when, words } from "./dom.js";

const PAGE = 50;
const STATUSES = ["answered", "direct", "degraded", "failed", "running", "interrupted"];
const SPREADS = { seconds: ["Seconds", 1], tokens: ["Tokens", 0], cost_usd: ["Dollars", 4] };

function table(columns, rows) {
  const head = h(
    "tr",
    {},
    Object.entries(columns).map(([name, kind]) => h(`th.${kind}`, { scope: "col" }, name)),
  );
  const kinds = Object.values(columns);
  const body = rows.map((cells) =>
    h(
      "tr",
      {},
      cells.map((cell, at) => h(`td.${kinds[at]}`, {}, cell)),
    ),
  );
  return h("table.list", {}, h("thead", {}, head), h("tbody", {}, body));
}

export function runsTable(runs) {
  const cells = (run) => [
    [
      h("a.clip", { href: runAddress(run.name), dir: "auto" }, run.question),
      h(
        "div.clip.faint",
        { dir: "auto" },
        [run.batch && `${run.batch}, row ${run.row}`, run.answer].filter(Boolean).join(" · "),
      ),
    ],
    badge(run.status),
    when(run.started),
    run.seconds.toFixed(1),
    run.tokens === null ? "" : count(run.tokens),
  ];
  const columns = { Question: "wide", Status: "", Started: "minor", Seconds: "minor.number", Tokens: "minor.number" };
  return table(columns, runs.map(cells));
}

function filters(view, query) {
  const input = (name, label, type) =>
    h("label", {}, label, h("input", { id: name, name, type, value: query.get(name) ?? "" }));
  const option = (name) => h("option", { value: name, selected: name === query.get("status") && "" }, name || "any");
  function submit(event) {
    event.preventDefault();
    go(`#/${view}?${new URLSearchParams([...new FormData(event.target)].filter(([, value]) => value))}`);
  }
  return h(
    "form.filters",
    { onsubmit: submit, role: "search" },
    input("text", "Question or answer", "search"),
    h("label", {}, "Status", h("select", { id: "status", name: "status" }, ["", ...STATUSES].map(option))),
    input("batch", "Batch", "text"),
    input("since", "From", "date"),
    input("until", "To", "date"),
    h("button", { id: "filter" }, "Filter"),
  );
}

function pager(view, query, total) {
  const offset = Number(query.get("offset")) || 0;
  const link = (to, text) =>
    to > -PAGE && to < total
      ? h(
          "a",
          {
            id: text,
            href: `#/${view}?${new URLSearchParams({ ...Object.fromEntries(query), offset: Math.max(0, to) })}`,
          },
          text,
        )
      : h("span");
  const place = `${count(Math.min(offset + 1, total))}–${count(Math.min(offset + PAGE, total))} of ${count(total)}`;
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    link(offset - PAGE, "Newer"),
    h("span.faint", {}, place),
    link(offset + PAGE, "Older"),
  );
}

const nothing = (text) => h("p.empty", {}, text);

// The form stays when the server refuses one of its filters.
const filteredView = (view, title, body) => async (query) => {
  const refused = (error) => (error.status === 400 ? problem(error) : Promise.reject(error));
  return [
    h("h1", {}, title),
    filters(view, query),
    await get(`/${view}?${query}`).then((found) => body(found, query), refused),
  ];
};

export const runsView = filteredView("runs", "Runs", runsList);
export const batchesView = filteredView("batches", "Batches", batchesList);
export const statsView = filteredView("stats", "Statistics", charts);

function runsList({ runs, total }, query) {
  return runs.length ? [runsTable(runs), pager("runs", query, total)] : nothing("No runs match.");
}

function batchesList({ batches }, query) {
  const offset = Number(query.get("offset")) || 0;
  const cells = ({ name, rows, outcomes, started }) => {
    const shares = STATUSES.filter((status) => outcomes[status]);
    return [
      [
        h("a.clip", { href: `#/runs?${new URLSearchParams({ batch: name })}` }, name),
        h(
          "div.stack",
          {},
          shares.map((status) => h("span", { "data-status": status, style: { flex: outcomes[status] } })),
        ),
        h("div.faint", {}, shares.map((status) => `${count(outcomes[status])} ${status}`).join(", ")),
      ],
      count(rows),
      when(started),
      h("a", { href: `#/stats?${new URLSearchParams({ batch: name })}` }, "Statistics"),
    ];
  };
  const columns = { Batch: "wide", Rows: "number", "Last run": "minor", More: "minor" };
  const list = [
    table(columns, batches.slice(offset, offset + PAGE).map(cells)),
    pager("batches", query, batches.length),
  ];
  return batches.length ? list : nothing("No batches match.");
}

function chart(title, entries, digits = 0) {
  const most = Math.max(...entries.map(([, value]) => value)) || 1;
  const bar = ([name, value]) => [
    h("dt.clip", { title: name }, name),
    h("dd", {}, h("span.bar", { "data-status": name, style: { width: `${(100 * value) / most}%` } })),
    h("dd.number", {}, value.toLocaleString("en", { maximumFractionDigits: digits })),
  ];
  return h(
    "div.card",
    {},
    section(title, entries.length ? h("dl.chart", {}, entries.slice(0, 8).map(bar)) : h("p.faint", {}, "None")),
  );
}

function charts(stats) {
  const named = (counts) => Object.entries(counts).map(([name, value]) => [words(name), value]);
  const grouped = (groups) =>
    Object.entries(groups)
      .flatMap(([name, reasons]) => named(reasons).map(([reason, value]) => [`${name}: ${reason}`, value]))
      .sort((one, other) => other[1] - one[1]);
  const spread = ([key, [title, digits]]) =>
    stats[key] &&
    chart(
      `${title} for a run`,
      ["p50", "p90", "p99", "max"].map((rank) => [rank, stats[key][rank]]),
      digits,
    );
  const figure = (value, name) => h("div.card.figure", {}, h("strong", {}, value), name);
  const body = [
    h(
      "div.figures",
      {},
      figure(count(stats.runs), "runs"),
      figure(count(stats.tokens?.total ?? 0), "tokens"),
      figure(stats.cost_usd ? `$${stats.cost_usd.total.toFixed(2)}` : "–", "where the price is known"),
      figure(count(stats.repeats_saved), "repeats saved"),
    ),
    h(
      "div.charts",
      {},
      chart("Outcomes", named(stats.outcomes)),
      chart("Why runs stopped", named(stats.stop_reasons)),
      chart("Failures by tool", grouped(stats.failures_by_tool)),
      chart("Failures by site", grouped(stats.failures_by_domain)),
      Object.entries(SPREADS).map(spread),
    ),
  ];
  return stats.runs ? body : nothing("No runs match.");
}
