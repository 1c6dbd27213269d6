// The section "Categories": a hyperbolic tree layout (Lamping, Rao and Pirolli, 1995) in the Poincaré disc.
// A point is a complex number [re, im] inside the unit circle.
const DISC_RADIUS = 360;
// An edge's Euclidean length at the origin grows with the square root of the parent's child count.
const EDGE_LENGTH = { base: 0.3, slope: 0.07, max: 0.7, maxAtRoot: 0.6 };
const MAX_PARENT_HALF_ANGLE = 1.5;
const MAX_CHILD_HALF_ANGLE = 2;
const GEODESIC_SAMPLES = [0, 0.25, 0.5, 0.75, 1];
const NODE_RADIUS = { base: 3, slope: 9, min: 0.8 };
const MIN_VISIBLE_SCALE = 0.01;
const LABEL = { maxCount: 70, maxLength: 22, minScale: 0.12, characterWidth: 6.8, height: 13, gap: 3 };

const multiplyComplex = ([a, b], [c, d]) => [a * c - b * d, a * d + b * c];
const divideComplex = ([a, b], [c, d]) => [(a * c + b * d) / (c * c + d * d), (b * c - a * d) / (c * c + d * d)];
const negateComplex = ([a, b]) => [-a, -b];
const convertFromPolar = (radius, angle) => [radius * Math.cos(angle), radius * Math.sin(angle)];
const computeAngle = ([a, b]) => Math.atan2(b, a);

// Apply the Möbius translation that maps the origin to `offset`: (z + offset) / (1 + conj(offset) z).
function translatePoint(z, offset) {
  const [re, im] = multiplyComplex([offset[0], -offset[1]], z);
  return divideComplex([z[0] + offset[0], z[1] + offset[1]], [1 + re, im]);
}

// Return the nodes in topological order, with the product count and the leaf count of each subtree.
function buildCategoryTree(categorySizes) {
  const root = { name: "All categories", children: [], productCount: 0, leafCount: 0, position: [0, 0] };
  const nodesByPath = new Map([["", root]]);
  for (const [path, productCount] of [...categorySizes].sort((a, b) => a[0].length - b[0].length)) {
    const levels = path.split(" > ");
    const parent = nodesByPath.get(levels.slice(0, -1).join(" > ")) ?? root;
    const node = { name: levels.at(-1), parent, children: [], productCount, leafCount: 0 };
    parent.children.push(node);
    nodesByPath.set(path, node);
  }
  for (const node of [...nodesByPath.values()].reverse()) {
    node.leafCount ||= 1;
    node.children.sort((a, b) => a.name.localeCompare(b.name));
    if (node.parent) {
      node.parent.leafCount += node.leafCount;
      node.parent.productCount += node.productCount;
    }
  }
  return [...nodesByPath.values()];
}

// Divide the node's sector among its children, recursively. A sector is wider as seen from the child.
function layOutSubtree(node, direction, halfAngle, hue) {
  const weights = node.children.map((child) => Math.sqrt(child.leafCount));
  const totalWeight = weights.reduce((sum, weight) => sum + weight, 0);
  const maxLength = node.parent ? EDGE_LENGTH.max : EDGE_LENGTH.maxAtRoot;
  const edgeLength = Math.min(EDGE_LENGTH.base + EDGE_LENGTH.slope * Math.sqrt(node.children.length), maxLength);
  let startAngle = direction - halfAngle;
  node.children.forEach((child, index) => {
    const sectorHalfAngle = (halfAngle * weights[index]) / totalWeight;
    const angle = startAngle + sectorHalfAngle;
    startAngle += 2 * sectorHalfAngle;
    child.position = translatePoint(convertFromPolar(edgeLength, angle), node.position);
    child.hue = hue ?? (angle * 180) / Math.PI;
    const childDirection = computeAngle(translatePoint(node.position, negateComplex(child.position))) + Math.PI;
    const boundaryPoint = convertFromPolar(1, Math.min(sectorHalfAngle, MAX_PARENT_HALF_ANGLE));
    const childHalfAngle = Math.min(computeAngle(translatePoint(boundaryPoint, [-edgeLength, 0])), MAX_CHILD_HALF_ANGLE);
    layOutSubtree(child, childDirection, childHalfAngle, child.hue);
  });
}

// Return an SVG path that approximates the geodesic with line segments.
function formatGeodesicPath(start, end) {
  const [re, im] = translatePoint(end, negateComplex(start));
  const points = GEODESIC_SAMPLES.map((fraction) => translatePoint([re * fraction, im * fraction], start));
  return "M" + points.map((point) => point.map((value) => (value * DISC_RADIUS).toFixed(1))).join("L");
}

// Return null if the label would be too small or overlap one of `labelBoxes`, which is updated otherwise.
function createCategoryLabel(node, x, y, labelBoxes) {
  const text = truncateText(node.name, LABEL.maxLength);
  const width = LABEL.characterWidth * text.length;
  const isLeftOfNode = x < 0;
  const left = isLeftOfNode ? x - node.radius - LABEL.gap - width : x + node.radius + LABEL.gap;
  const right = left + width;
  const hasOverlap = labelBoxes.some((box) => left < box.right && right > box.left && Math.abs(box.y - y) < LABEL.height);
  if (labelBoxes.length >= LABEL.maxCount || node.scale < LABEL.minScale || hasOverlap) return null;
  labelBoxes.push({ left, right, y });
  const alignment = isLeftOfNode ? { x: right, "text-anchor": "end" } : { x: left, "text-anchor": "start" };
  return createSvg("text", { ...alignment, y: y + TEXT_BASELINE_OFFSET }, text);
}

function renderBreadcrumbs(nodes, focus) {
  const elements = [];
  for (let node = focus; node; node = node.parent) {
    elements.unshift(createHtml("button", { onclick: () => renderDisc(nodes, node) }, node.name), " › ");
  }
  getElement("path").replaceChildren(...elements.slice(0, -1), ` (${formatCount(focus.productCount)} products)`);
}

// Render the tree with `focus` at the origin.
function renderDisc(nodes, focus) {
  const totalProductCount = nodes[0].productCount || 1;
  for (const node of nodes) {
    node.viewPosition = translatePoint(node.position, negateComplex(focus.position));
    node.scale = 1 - node.viewPosition[0] ** 2 - node.viewPosition[1] ** 2;
    const unscaledRadius = NODE_RADIUS.base + NODE_RADIUS.slope * Math.sqrt(node.productCount / totalProductCount);
    node.radius = Math.max(node.scale * unscaledRadius, NODE_RADIUS.min);
  }
  // Labels are assigned in this order: the focus and its neighbors first, then by descending radius.
  const isNearFocus = (node) => node === focus || node.parent === focus || node === focus.parent;
  const visibleNodes = nodes
    .filter((node) => node.scale > MIN_VISIBLE_SCALE)
    .sort((a, b) => isNearFocus(b) - isNearFocus(a) || b.radius - a.radius);
  const labelBoxes = [];
  const markers = visibleNodes.map((node) => {
    const [x, y] = node.viewPosition.map((value) => value * DISC_RADIUS);
    return createSvg("g", { onclick: () => renderDisc(nodes, node) },
      createSvg("title", {}, `${node.name}: ${formatCount(node.productCount)} products`),
      createSvg("circle", { cx: x, cy: y, r: node.radius, fill: node.parent ? `hsl(${node.hue} 55% 45%)` : "#1d2530" }),
      createCategoryLabel(node, x, y, labelBoxes));
  });
  const edgePaths = visibleNodes
    .filter((node) => node.parent)
    .map((node) => formatGeodesicPath(node.parent.viewPosition, node.viewPosition));
  getElement("disc").replaceChildren(
    createSvg("circle", { r: DISC_RADIUS, fill: "#fafbfc", stroke: "#aab3bf" }),
    createSvg("path", { d: edgePaths.join(""), fill: "none", stroke: "#c5ccd6", "stroke-width": 0.7 }),
    ...markers.reverse());
  renderBreadcrumbs(nodes, focus);
}

function renderCategorySection() {
  if (!data.category_sizes.length) {
    getElement("disc").replaceWith(createCaption("The catalog has no categories."));
    return;
  }
  const nodes = buildCategoryTree(data.category_sizes);
  layOutSubtree(nodes[0], 0, Math.PI);
  renderDisc(nodes, nodes[0]);
}

renderCategorySection();
