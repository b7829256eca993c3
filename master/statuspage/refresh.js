"use strict";
// Refreshes the page in place, so that what is open, typed, focused or selected stays so.
const pause = 1000 * document.body.dataset.refresh;
const keyOf = node => node.id || node.dataset?.key || "";

// patch makes old look like fresh, and keeps each of its nodes that it can.
function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if (old.nodeName === "FORM") return;
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const {name, value} of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);

  const spare = new Map(), kind = node => node.nodeName + " " + keyOf(node);
  for (const node of old.childNodes) spare.get(kind(node))?.push(node) ?? spare.set(kind(node), [node]);
  const pairs = [...fresh.childNodes].map(node => [spare.get(kind(node))?.shift(), node]);
  for (const nodes of spare.values()) nodes.forEach(node => node.remove());
  let next = old.firstChild;
  for (const [kept, node] of pairs) {
    if (kept === next) next = next.nextSibling;
    else old.insertBefore(kept ?? node, next);
    if (kept) patch(kept, node);
  }
}

function show(page) {
  const assets = doc => doc.querySelector("style").textContent + doc.querySelector("script").textContent;
  if (assets(page) !== assets(document)) return location.reload(); // the AM has been upgraded
  const open = new Set([...document.querySelectorAll("details[open]")].map(keyOf));
  const seen = new Set([...document.querySelectorAll("details[open]:not(details:not([open]) *)")].map(keyOf));
  for (const details of page.querySelectorAll("details")) {
    if (open.has(keyOf(details))) details.open = true;
    if (seen.has(keyOf(details))) details.parentNode.closest("details")?.setAttribute("open", "");
  }
  document.title = page.title;
  patch(document.getElementById("status"), page.getElementById("status"));
}

async function refresh() {
  let page;
  try {
    const reply = await fetch(location.href, {signal: AbortSignal.timeout(pause + 15000)});
    page = new DOMParser().parseFromString(await reply.text(), "text/html");
  } catch {
    // The notice below says so.
  }
  setTimeout(refresh, pause);
  if (page?.getElementById("status") && page.body.dataset.refresh) show(page);
  else document.getElementById("stale").hidden = false;
}
setTimeout(refresh, pause);
