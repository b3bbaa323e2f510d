// The answers to a sample and to a group of samples.

const LONG_CARD = 15;
const VERDICTS = {
  distinct: "Distinct: a gap sets it apart from the rest.",
  overlapping: "Overlapping: it recurs in halves of the patients, but has soft borders.",
  none: "It does not recur in halves of the patients, so read it as a description only.",
};

function card(title, pairs) {
  if (!pairs.length) return null;
  const list = make(
    "dl",
    {},
    pairs.flatMap(([term, ...words]) => [make("dt", {}, term), make("dd", {}, ...words)]),
  );
  return make("section", { className: "card" }, make("h4", {}, title), list);
}

const breakable = (name) => name.split(/(?<=_)/).flatMap((piece) => [piece, make("wbr")]);

function swatch(colour) {
  const dot = make("span", { className: "swatch" });
  dot.style.background = colour;
  return dot;
}

/** Say a sample's value, and for a number where it stands among the others. */
function standing(cohort, column, at) {
  const value = valueOf(column, at);
  if (column.levels) {
    const group = column.name === cohort.grouping && cohort.groupNamed.get(value);
    return [
      swatch(column.colours[column.values[at]]),
      group ? cohort.anchor("group", value) : value,
      group?.marks && `: ${group.marks}`,
    ];
  }
  const share = shareBelow(column, at);
  const bar = make("span", {
    className: "standing",
    title: `above ${percent(share)} of the samples`,
  });
  bar.style.setProperty("--share", `${100 * share}%`);
  return [shown(value), bar];
}

function shareBelow({ values }, at) {
  const known = values.filter((other) => other !== null);
  return (
    known.reduce((sum, other) => sum + (Math.sign(values[at] - other) + 1) / 2, 0) / known.length
  );
}

/** The samples on the cohort's map, for an answer to show where its subject lies. */
async function mapOf(view, cohort, colour) {
  const [x, y] = await Promise.all(cohort.map.map((name) => cohort.variable(name)));
  const plot = plotPlace(view);
  return x && y
    ? {
        parts: [make("h3", {}, "Among the others"), plot],
        drawn: [() => plotSamples(plot, cohort, { x, y, colour })],
      }
    : { parts: [], drawn: [] };
}

async function showSample(view, cohort, name) {
  const at = cohort.sampleAt.get(name);
  const own = (rows) => rows.filter(([sample]) => sample === at).map((row) => row.slice(1));
  const known = cohort.columns.filter(
    (column) => column.values[at] !== null && column.topic !== "Map",
  );
  const topics = [...new Set(known.map((column) => column.topic))].map((topic) => {
    const columns = known.filter((column) => column.topic === topic);
    // Of a long list of scores, those in which the sample stands out come first.
    const extreme = remembered((column) => Math.abs(shareBelow(column, at) - 0.5));
    if (columns.length > LONG_CARD && columns.every((column) => !column.levels))
      columns.sort((a, b) => extreme(b) - extreme(a));
    return card(
      topic,
      columns.map((column) => [breakable(column.name), standing(cohort, column, at)]),
    );
  });
  const hits = new Map();
  for (const [gene, kind] of own(cohort.alterations))
    hits.set(gene, [...(hits.get(gene) ?? []), kind]);
  const drivers = [...hits].map(([gene, kinds]) => [
    cohort.link(gene, "gene") ?? gene,
    kinds.join(", "),
  ]);
  const flags = own(cohort.flags).map(([flag]) => ["flag", flag]);
  const assays = cohort.blocks
    .filter((block) => !block.lacking.includes(at))
    .map((block) => block.name);
  const map = await mapOf(view, cohort, cohort.columnNamed.get(cohort.grouping));
  view.replaceChildren(
    ...answerHeading(
      cohort,
      "Sample",
      name,
      `Measured on ${assays.join(", ")}. A bar shows where it stands among all samples. It stays marked in plots and tables until you clear it, at the top.`,
    ),
    make(
      "div",
      { className: "cards" },
      topics[0],
      cohort.alterations.length > 0 &&
        card("Drivers", drivers.length ? drivers : [["none", "of the listed drivers is altered"]]),
      card("Quality", flags.length ? flags : [["flags", "none"]]),
      topics.slice(1),
    ),
    ...map.parts,
  );
  return map.drawn;
}

async function showGroup(view, cohort, name) {
  const group = cohort.groupNamed.get(name);
  const inside = new Set(group.members);
  const values = cohort.samples.map((_, at) => Number(inside.has(at)));
  const map = await mapOf(view, cohort, {
    name: "group",
    values,
    levels: ["others", name],
    colours: [UNKNOWN, group.colour],
  });
  const table = (title, id, { columns, data: rows }) =>
    rows.length > 0 &&
    make("div", {}, make("h3", {}, title), foundTable(id, cohort, columns, rows));
  view.replaceChildren(
    ...answerHeading(cohort, group.kind, name, `${counted(group.size)} ${cohort.noun}s`),
    sentences([group.marks && `Marked by ${group.marks}.`, VERDICTS[group.verdict]]),
    make(
      "div",
      { className: "beside" },
      table("Its drivers", "group-drivers", group.drivers),
      table("Its strongest markers", "group-markers", group.markers),
    ),
    ...map.parts,
    table("Its samples", "group-samples", {
      columns: ["sample"],
      data: group.members.map((at) => [cohort.samples[at]]),
    }) || "",
  );
  return map.drawn;
}
