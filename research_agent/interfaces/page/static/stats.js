// Counts and charts over many runs.

import { count, dollars, h, section } from "./dom.js";
import { filteredView, nothing } from "./filters.js";
import { words } from "./words.js";

const MAX_BARS = 8;
const SPREADS = { seconds: ["Seconds", 1], tokens: ["Tokens", 0], cost_usd: ["Dollars", 4] };

export const statsView = filteredView("stats", "Statistics", charts);

function chart(title, entries, digits = 0) {
  const most = entries.reduce((high, [, value]) => Math.max(high, value), 0) || 1;
  const bar = ([name, value, status]) => [
    h("dt", {}, name),
    h(
      "dd",
      {},
      h("span.bar", { "data-status": status ?? "", style: { width: `${(100 * value) / most}%` } }),
    ),
    h("dd.number", {}, value.toLocaleString("en", { maximumFractionDigits: digits })),
  ];
  const bars = (some) => h("dl.chart", {}, some.map(bar));
  const rest = entries.slice(MAX_BARS);
  const more = rest.length > 0 && h("details", {}, h("summary", {}, `and ${count(rest.length)} more`), bars(rest));
  return h(
    "div.card",
    {},
    section(title, entries.length ? [bars(entries.slice(0, MAX_BARS)), more] : h("p.faint", {}, "None")),
  );
}

function cost({ cost_usd, tokens }) {
  if (!cost_usd) return ["unknown", "cost"];
  if (cost_usd.runs === tokens.runs) return [dollars(cost_usd.total), "cost"];
  const priced = `${dollars(cost_usd.total)} for the ${count(cost_usd.runs)} of ${count(tokens.runs)} runs with a price`;
  return ["unknown", `cost; ${priced}`];
}

function charts(stats) {
  const named = (counts) => Object.entries(counts).map(([name, value]) => [words(name), value, name]);
  const grouped = (groups) =>
    Object.entries(groups)
      .flatMap(([name, reasons]) => named(reasons).map(([reason, value]) => [`${words(name)}: ${reason}`, value]))
      .sort((one, other) => other[1] - one[1]);
  const spread = ([key, [title, digits]]) =>
    stats[key]?.max > 0 &&
    chart(
      `${title} for a run`,
      ["p50", "p90", "p99", "max"].map((rank) => [words(rank), stats[key][rank]]),
      digits,
    );
  const figure = (value, name) => h("div.card.figure", {}, h("strong", {}, value), name);
  const body = [
    h(
      "div.figures",
      {},
      figure(count(stats.runs), stats.replaced ? `runs, and ${count(stats.replaced)} replaced attempts` : "runs"),
      figure(count(stats.tokens?.total ?? 0), "tokens"),
      figure(...cost(stats)),
      figure(count(stats.repeats_saved), "repeated calls avoided"),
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
  return stats.runs || stats.replaced ? body : nothing("No runs match.");
}
