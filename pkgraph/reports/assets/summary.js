// The subtitle, and the sections "Evaluation", "Coverage" and "Changes".
const MAX_BAR_WIDTH = 90;
const MIN_BAR_SCALE = 1e-9; // avoids a division by zero when every recall is 0

function formatSubtitle() {
  const runText = data.run ? `run ${data.run.number}, model ${data.run.model_name}` : "no lists yet";
  return `${formatCount(data.product_count)} products · ${runText} · ${data.created_at}`;
}

function createRecallTable(scores) {
  const maxRecall = Math.max(...scores.map((score) => score.recall), MIN_BAR_SCALE);
  const rows = scores.map((score) => {
    const width = (MAX_BAR_WIDTH * score.recall) / maxRecall;
    const bar = createHtml("span", { class: score.baseline ? "bar" : "bar model", style: `width: ${width}px` });
    const label = score.baseline ? `${score.model} (baseline)` : score.model;
    return [label, [bar, `${formatPercentage(score.recall)} ±${(100 * score.recall_error).toFixed(1)}`]];
  });
  return createTable(["model", "recall in a list of 10"], rows);
}

function createEvaluationContent(evaluation) {
  if (!evaluation) return [createCaption("There is none yet. Run pkgraph evaluate, then pkgraph report again.")];
  const taskPanels = [...new Set(evaluation.scores.map((score) => score.task))].map((task) => {
    const scores = evaluation.scores.filter((score) => score.task === task);
    const body = scores[0].note ? createCaption("The data is too thin to tell.") : createRecallTable(scores);
    return createHtml("div", {}, createHtml("h3", {}, `${task}: ${formatCount(scores[0].questions)} questions`), body);
  });
  const stalenessNote = evaluation.load_number < data.load_number ? ` Load ${data.load_number} is newer.` : "";
  return [
    createCaption(`Trained on the shop's earlier data and scored on its later data, ${evaluation.created_at}, `
      + `on load ${evaluation.load_number}.${stalenessNote}`),
    createHtml("div", { class: "lists" }, taskPanels),
  ];
}

function createCoverageTable(coverageByRelation) {
  const header = ["list", "products with one", "of the catalog", "of all order lines", "products that stand in one"];
  const rows = Object.entries(coverageByRelation).map(([relation, coverage]) => [
    RELATION_LABELS[relation],
    formatCount(coverage.source_count),
    formatPercentage(coverage.source_count / coverage.product_count),
    formatPercentage(coverage.covered_order_count / coverage.order_count),
    formatCount(coverage.target_count),
  ]);
  return createTable(header, rows, [1, 2, 3, 4]);
}

function createChangesContent(changes) {
  const totals = changes.filter((change) => change.product_id === null);
  if (!totals.length) return [createCaption("No lists are published yet.")];
  const totalsTable = createTable(null, totals.map((total) => [RELATION_LABELS[total.relation], total.label, total.note]));
  const rows = changes.filter((change) => change.product_id !== null).map((change) =>
    [change.label, RELATION_LABELS[change.relation], change.added_titles.join("; "), change.removed_titles.join("; ")]);
  if (!rows.length) return [totalsTable];
  return [
    totalsTable,
    createHtml("h3", {}, hasSales ? "The changed lists of the best sellers" : "Changed lists"),
    createTable(["product", "list", "added", "removed"], rows),
  ];
}

getElement("subtitle").textContent = formatSubtitle();
appendChildren(getElement("evaluation"), createEvaluationContent(data.evaluation));
appendChildren(getElement("coverage"), [createCoverageTable(data.coverage)]);
appendChildren(getElement("changes"), createChangesContent(data.changes));
