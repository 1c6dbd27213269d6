// The section "Products": the search box, and the lists and the neighborhood diagram of the selected product.
// A product is an index into `products`. A list item is [target index, score, reason index, is novel].
const MAX_SEARCH_RESULTS = 60;
const MAX_NEIGHBORS_PER_RELATION = 6;
const SEARCH_COLUMNS = ["title", "id", "brand", "category"];
const DIAGRAM = {
  viewBox: "-440 -150 880 300",
  radiusX: 175,
  radiusY: 140,
  maxExtraStrokeWidth: 4,
  neighborRadius: 6,
  neighborLabelOffset: 11,
  neighborLabelLength: 36,
  centerRadius: 11,
  centerLabelY: -18,
  centerLabelLength: 34,
};

const products = data.products.map((values) =>
  Object.fromEntries(data.product_columns.map((column, index) => [column, values[index]])));
const searchTexts = products.slice(0, data.lists.length).map((product) =>
  SEARCH_COLUMNS.map((column) => product[column] ?? "").join(" ").toLowerCase());
const hasSales = products.some((product) => product.orders > 0);
let selectedIndex = 0;

const getProductName = (index) => products[index].title || products[index].id;
const hasLists = (index) => index < data.lists.length;
const describeTopProducts = (count) => (hasSales ? `the ${count} best sellers` : `the first ${count}`);

function createProductImage(index) {
  const url = products[index].image_url ?? "";
  if (!getElement("pictures").checked || !/^https?:\/\//i.test(url)) return null;
  return createHtml("img", { src: url, alt: "" });
}

function createProductButton(index, attributes = {}) {
  return createHtml("button", { onclick: () => showProduct(index), ...attributes }, getProductName(index));
}

// Render the products that match the search box, and return their indices.
function updateSearchResults() {
  const words = getElement("find").value.toLowerCase().split(/\s+/);
  const matches = [...searchTexts.keys()].filter((index) => words.every((word) => searchTexts[index].includes(word)));
  const truncationNote = matches.length > MAX_SEARCH_RESULTS ? `; ${describeTopProducts(MAX_SEARCH_RESULTS)} are listed` : "";
  getElement("match-count").textContent = `${formatCount(matches.length)} found${truncationNote}`;
  const items = matches.slice(0, MAX_SEARCH_RESULTS).map((index) =>
    createHtml("li", {}, createProductButton(index, index === selectedIndex ? { "aria-current": "true" } : {})));
  getElement("matches").replaceChildren(...items);
  return matches;
}

// `side` is -1 for the left arc and 1 for the right arc. `position` is from 0 at the top to 1 at the bottom.
function createNeighbor({ relation, item: [target, score, reasonIndex, isNovel] }, side, position) {
  const angle = (position - 0.5) * 2;
  const x = side * DIAGRAM.radiusX * Math.cos(angle);
  const y = angle * DIAGRAM.radiusY;
  const attributes = hasLists(target) ? { class: `${relation} clickable`, onclick: () => showProduct(target) } : { class: relation };
  const labelAttributes = {
    x: x + side * DIAGRAM.neighborLabelOffset,
    y: y + TEXT_BASELINE_OFFSET,
    "text-anchor": side < 0 ? "end" : "start",
  };
  return createSvg("g", attributes,
    createSvg("title", {}, `${getProductName(target)}: ${data.reasons[reasonIndex]}`),
    createSvg("line", { x2: x, y2: y, "stroke-width": 1 + DIAGRAM.maxExtraStrokeWidth * score, class: isNovel ? "novel" : "" }),
    createSvg("circle", { cx: x, cy: y, r: DIAGRAM.neighborRadius }),
    createSvg("text", labelAttributes, truncateText(getProductName(target), DIAGRAM.neighborLabelLength)));
}

function createNeighborhoodDiagram(lists) {
  const edges = Object.keys(RELATION_LABELS).flatMap((relation) =>
    (lists[relation] ?? []).slice(0, MAX_NEIGHBORS_PER_RELATION).map((item) => ({ relation, item })));
  const leftCount = Math.ceil(edges.length / 2);
  const createArc = (arcEdges, side) => arcEdges.map((edge, index) => createNeighbor(edge, side, (index + 0.5) / arcEdges.length));
  const centerLabel = truncateText(getProductName(selectedIndex), DIAGRAM.centerLabelLength);
  return [
    createSvg("svg", { id: "neighbours", viewBox: DIAGRAM.viewBox, role: "img", "aria-label": "The neighbourhood" },
      createArc(edges.slice(0, leftCount), -1),
      createArc(edges.slice(leftCount), 1),
      createSvg("circle", { r: DIAGRAM.centerRadius }),
      createSvg("text", { y: DIAGRAM.centerLabelY, "text-anchor": "middle", "font-weight": 600 }, centerLabel)),
    createCaption("A thicker line is a higher score. A dashed one is a link that the shop's data does not hold yet."),
  ];
}

function createListTable(relation, items) {
  const rows = items.map(([target, score, reasonIndex]) => [
    [
      createProductImage(target),
      hasLists(target) ? createProductButton(target) : getProductName(target),
      createHtml("small", {}, data.reasons[reasonIndex]),
    ],
    score.toFixed(2),
  ]);
  return createHtml("div", {}, createHtml("h3", { class: relation }, RELATION_LABELS[relation]), createTable(null, rows, [1]));
}

function formatProductDetails(product) {
  const details = [product.id, product.brand, product.category, product.price?.toFixed(2), `${formatCount(product.orders)} orders`];
  if (!product.available) details.push(product.sold_out ? "sold out" : "not on sale");
  return details.filter(Boolean).join(" · ");
}

function showProduct(index) {
  selectedIndex = index;
  const lists = data.lists[index];
  const relations = Object.keys(RELATION_LABELS).filter((relation) => lists[relation]);
  const container = getElement("product");
  container.replaceChildren();
  appendChildren(container, [
    createProductImage(index),
    createHtml("h3", {}, getProductName(index)),
    createCaption(formatProductDetails(products[index])),
    relations.length ? createNeighborhoodDiagram(lists) : createHtml("p", {}, "This product has no lists."),
    createHtml("div", { class: "lists" }, relations.map((relation) => createListTable(relation, lists[relation]))),
  ]);
  updateSearchResults();
}

function renderProductSection() {
  if (data.lists.length < data.product_count) {
    const notice = getElement("partial");
    notice.hidden = false;
    notice.textContent = `The finder holds only ${describeTopProducts(formatCount(data.lists.length))} of `
      + `${formatCount(data.product_count)} products. For more, run pkgraph report with --products.`;
  }
  getElement("find").addEventListener("input", () => {
    const matches = updateSearchResults();
    if (matches.length) showProduct(matches[0]);
  });
  getElement("pictures").addEventListener("change", () => showProduct(selectedIndex));
  if (data.lists.length) showProduct(Math.max(data.lists.findIndex((lists) => lists.complement), 0));
}

renderProductSection();
