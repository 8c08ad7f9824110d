// Users' text is only ever set as text, never as markup.

const SUGGESTIONS = 5;
const REASONS = 2;
const EVENTS = 8;
const $ = (id) => document.getElementById(id);

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

async function call(type, message) {
  const headers = { "Content-Type": "application/json" };
  if ($("token").value) headers.Authorization = `Bearer ${$("token").value.trim()}`;
  const request = message ? { method: "POST", headers, body: JSON.stringify(message) } : { headers };
  const response = await fetch(`v1/${type}`, request);
  $("token-field").hidden = response.status !== 401;
  if (response.status === 401) throw new Error("Enter this gateway's token.");
  const answer = await response.json();
  if (!answer.ok) throw new Error(answer.error);
  return answer;
}

function card(title, details, actions) {
  const buttons = Object.entries(actions).map(([name, action]) => {
    const button = element("button", name);
    button.ariaLabel = `${name}: ${title}`;
    button.onclick = () => {
      button.disabled = true;
      refresh(action).finally(() => (button.disabled = false));
    };
    return button;
  });
  return element("li", element("div", element("b", title), ...details.map((text) => element("small", text))), ...buttons);
}

function reasonsIn({ reasons }) {
  const helping = reasons.filter(({ effect }) => effect > 0).sort((a, b) => b.effect - a.effect);
  return [...new Set(helping.map(({ text }) => text))].slice(0, REASONS);
}

const deed = (rating) => (rating == null ? "Used" : `Rated ${rating}`);

async function suggestionCard(user, { item, title }) {
  return card(title ?? item, reasonsIn(await call("explain", { user, item })), {
    Used: () => call("feedback", { user, item }),
    "Not now": () => call("skip", { user, items: [item] }),
  });
}

function eventCard(user, { id, item, kind, rating, time }) {
  const when = time ? `, ${new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" })}` : "";
  return card(item, [(kind === "skip" ? "Not now" : deed(rating)) + when], {
    Undo: () => call("undo", { user, event_id: id }),
  });
}

async function show() {
  const status = await call("status");
  sessionStorage.token = $("token").value;
  const links = Object.entries({ "Home Assistant": status.home_assistant, MQTT: status.mqtt }).filter(([, link]) => link);
  const states = links.map(([name, link]) => `${name}: ${link.connected ? "connected." : (link.error ?? "connecting.")}`);
  $("status").textContent = [`cars-edge ${status.version}.`, ...states].join(" ");
  const users = status.home_assistant?.users ?? [];
  $("users").replaceChildren(...users.map((name) => new Option(name)));
  const user = (localStorage.user = $("user").value ||= users[0] ?? "");
  if (!user) return status.warning;

  const { items, context, ignored } = await call("recommend", { user, k: SUGGESTIONS });
  const cards = await Promise.all(items.map((entry) => suggestionCard(user, entry)));
  const { events } = await call("history", { user });
  const lines = (entries) => Object.entries(entries).map(([name, text]) => `${name}: ${text}`);
  $("context").replaceChildren(...lines(context).map((line) => element("li", line)));
  $("ignored").replaceChildren(...lines(ignored).map((line) => element("li", `Not used: ${line}`)));
  $("suggestions").replaceChildren(...cards);
  $("history").replaceChildren(...events.slice(-EVENTS).reverse().map((event) => eventCard(user, event)));
  document.querySelector("main").hidden = false;
  return status.warning;
}

let turn = Promise.resolve(); // one at a time, so that a slow answer cannot overwrite a later one

function refresh(action) {
  return (turn = turn
    .then(action)
    .then(show)
    .catch((error) => error.message)
    .then((problem) => Object.assign($("problem"), { textContent: problem ?? "", hidden: !problem })));
}

$("user").value = localStorage.user ?? "";
$("token").value = sessionStorage.token ?? "";
$("who").onsubmit = (event) => {
  event.preventDefault();
  refresh();
};
document.onvisibilitychange = () => document.hidden || refresh();
refresh();
