"use strict";
// The report's data, and the DOM and formatting functions of every section.
// Data enters the document only through `append` and `setAttribute`, never as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const RELATION_LABELS = { complement: "Goes with", substitute: "Instead of it", co_view: "Viewed with" };
const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const TEXT_BASELINE_OFFSET = 4;

const getElement = (id) => document.getElementById(id);
const formatCount = (count) => count.toLocaleString("en");
const formatPercentage = (fraction) => (Number.isFinite(fraction) ? (100 * fraction).toFixed(1) + "%" : "");
const truncateText = (text, maxLength) => (text.length > maxLength ? text.slice(0, maxLength - 1) + "…" : text);

// Append the children, which may be nested one level deep, skipping null and undefined.
function appendChildren(element, children) {
  element.append(...children.flat().filter((child) => child !== null && child !== undefined));
  return element;
}

function initializeElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "onclick") element.addEventListener("click", value);
    else element.setAttribute(name, value);
  }
  return appendChildren(element, children);
}

function createHtml(tag, attributes = {}, ...children) {
  return initializeElement(document.createElement(tag), attributes, children);
}

function createSvg(tag, attributes = {}, ...children) {
  return initializeElement(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);
}

function createCaption(text) {
  return createHtml("p", { class: "muted" }, text);
}

// `header` may be null. `numericColumns` holds the indices of the right-aligned columns.
function createTable(header, rows, numericColumns = []) {
  const createCell = (tag, content, index) => createHtml(tag, numericColumns.includes(index) ? { class: "number" } : {}, content);
  const createRow = (tag, cells) => createHtml("tr", {}, cells.map((content, index) => createCell(tag, content, index)));
  return createHtml("table", {}, header ? createRow("th", header) : null, rows.map((cells) => createRow("td", cells)));
}
