// IDs, titles and labels come from someone's data, so they reach the page through textContent alone.

export const byId = (id) => document.getElementById(id);

export const fromTemplate = (id) => byId(id).content.firstElementChild.cloneNode(true);

export function element(tag, textContent, properties = {}) {
  return Object.assign(document.createElement(tag), { textContent, ...properties });
}

export function showProblem(message) {
  Object.assign(byId("problem"), { textContent: message, hidden: !message });
}

const NOTICE_MS = 8000;
let noticeTimer;

/** A passing message, with an Undo button if `onUndo` is given. */
export function showNotice(message, onUndo = null) {
  byId("notice").hidden = !message;
  byId("notice-text").textContent = message;
  Object.assign(byId("undo"), { onclick: onUndo, hidden: !onUndo });
  clearTimeout(noticeTimer);
  if (message) noticeTimer = setTimeout(showNotice, NOTICE_MS, "");
}
