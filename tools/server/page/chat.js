// The chat page: conversations and settings kept in the browser, and replies streamed from the server.
import { copyButton, element, render } from "./markup.js";

/** @typedef {{role: string, content: string, reasoning_content?: string, note?: string}} Message */
/** @typedef {{id: string, messages: Message[]}} Chat */

// A key for each conversation, so that two tabs do not overwrite each other's.
const CHAT_KEY = "cria-v1-chat-";
const SETTINGS_KEY = "cria-v1-settings";

const $ = (/** @type {string} */ id) => document.getElementById(id);
const fields = $("settings").querySelector("form").elements;
const namedFields = [...fields].filter((field) => field.name);

/** @type {Chat} */
let chat;
/** @type {AbortController | null} */
let replying = null;

/** @param {string} key @param {unknown} value */
function store(key, value) {
  try {
    localStorage.setItem(key, JSON.stringify(value));
  } catch (error) {
    $("problem").textContent = `Not saved: ${error.message}`;
  }
}

/** @returns {Chat[]} the newest first */
function storedChats() {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(CHAT_KEY));
  return keys.sort().reverse().map((key) => JSON.parse(localStorage.getItem(key)));
}

/** @param {string} path @param {RequestInit} options @returns {Promise<Response>} */
async function request(path, options = {}) {
  const headers = { "Content-Type": "application/json" };
  if (fields.key.value) headers.Authorization = `Bearer ${fields.key.value}`;
  const response = await fetch(path, { ...options, headers });
  if (response.status === 401) throw new Error("Enter this server's API key under Settings.");
  if (!response.ok) throw new Error((await response.json()).error.message);
  return response;
}

/** @param {Response} response @returns {AsyncGenerator<any>} */
async function* chunksOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let pending = ""; ; ) {
    const { value, done } = await reader.read();
    if (done) throw new Error("The connection broke off.");
    const events = (pending + value).split("\n\n");
    pending = events.pop();
    for (const data of events.map((event) => event.slice("data: ".length))) {
      if (data === "[DONE]") return;
      const chunk = JSON.parse(data);
      if (chunk.error) throw new Error(chunk.error.message);
      yield chunk;
    }
  }
}

/** @param {HTMLElement} article @param {Message} message */
function fill(article, message) {
  const [details, body, footer] = article.children;
  details.hidden = !message.reasoning_content;
  details.lastChild.textContent = message.reasoning_content ?? "";
  body.replaceChildren(...render(message.content));
  const again = element("button", { className: "quiet", onclick: regenerate }, "Regenerate");
  const actions = replying ? [] : [copyButton(message.content), message === chat.messages.at(-1) ? again : ""];
  footer.replaceChildren(element("span", {}, message.note ?? ""), ...actions);
}

/** @param {Message} message @returns {HTMLElement} */
function articleFor(message) {
  if (message.role === "user") return element("article", { className: "user", ariaLabel: "You" }, message.content);
  const details = element("details", {}, element("summary", {}, "Reasoning"), element("div", { className: "thought" }));
  const article = element("article", { ariaLabel: "Model" }, details, element("div", {}), element("footer", {}));
  fill(article, message);
  return article;
}

/** @param {Chat} listed @returns {HTMLElement} */
function entryFor(listed) {
  const title = listed.messages[0].content.slice(0, 80);
  const remove = () => {
    if (!confirm(`Delete “${title}”?`)) return;
    localStorage.removeItem(CHAT_KEY + listed.id);
    open(listed.id === chat.id ? null : chat);
  };
  return element(
    "li",
    { ariaCurrent: String(listed.id === chat.id) },
    element("button", { className: "title", onclick: () => open(listed), disabled: Boolean(replying) }, title),
    element("button", { className: "quiet", ariaLabel: `Delete ${title}`, onclick: remove, disabled: Boolean(replying) }, "✕"),
  );
}

function show() {
  $("chats").replaceChildren(...storedChats().map(entryFor));
  $("messages").replaceChildren(...chat.messages.map(articleFor));
  $("send").textContent = replying ? "Stop" : "Send";
  $("new-chat").disabled = Boolean(replying);
  $("scroller").ariaBusy = String(Boolean(replying));
}

/** @param {Chat | null} chosen */
function open(chosen) {
  chat = chosen ?? { id: String(Date.now()), messages: [] };
  history.replaceState(null, "", `#${chat.id}`);
  $("toggle-history").ariaExpanded = "false";
  $("problem").textContent = "";
  show();
  $("scroller").scrollTop = $("scroller").scrollHeight;
  $("draft").focus();
}

/** @param {Message[]} messages @returns {string} */
function bodyFor(messages) {
  const numbers = namedFields.filter((field) => field.type === "number" && field.value);
  const system = fields.system.value ? [{ role: "system", content: fields.system.value }] : [];
  return JSON.stringify({
    ...Object.fromEntries(numbers.map((field) => [field.name, field.valueAsNumber])),
    messages: [...system, ...messages.map(({ note, ...message }) => message)],
    stream: true,
  });
}

/** @param {Message} reply @param {any} chunk */
function absorb(reply, { choices: [{ delta, finish_reason }], timings }) {
  reply.content += delta.content ?? "";
  if (delta.reasoning_content) reply.reasoning_content = (reply.reasoning_content ?? "") + delta.reasoning_content;
  if (!timings) return;
  const speed = `${timings.predicted_n} tokens, ${timings.predicted_per_second.toFixed(1)} a second`;
  reply.note = finish_reason === "length" ? `${speed}; cut short` : speed;
}

/** @param {Message[]} messages @returns {Promise<boolean>} false, with the chat as it was, if no reply came */
async function answer(messages) {
  const earlier = chat.messages;
  const reply = { role: "assistant", content: "", note: "Writing…" };
  const scroller = $("scroller");
  replying = new AbortController();
  chat.messages = [...messages, reply];
  open(chat);
  try {
    const options = { method: "POST", body: bodyFor(messages), signal: replying.signal };
    for await (const chunk of chunksOf(await request("v1/chat/completions", options))) {
      const follows = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40;
      absorb(reply, chunk);
      fill($("messages").lastChild, reply);
      if (follows) scroller.scrollTop = scroller.scrollHeight;
    }
  } catch (error) {
    reply.note = "Stopped";
    if (error.name !== "AbortError") $("problem").textContent = error.message;
  }
  replying = null;
  const came = Boolean(reply.content || reply.reasoning_content) || reply.note !== "Stopped";
  if (came) store(CHAT_KEY + chat.id, chat);
  else chat.messages = earlier;
  show();
  return came;
}

function regenerate() {
  answer(chat.messages.slice(0, -1));
}

/** @param {SubmitEvent} event */
async function sendOrStop(event) {
  event.preventDefault();
  const content = $("draft").value;
  if (replying) return replying.abort();
  if (!content.trim()) return;
  $("draft").value = "";
  if (!(await answer([...chat.messages, { role: "user", content }]))) $("draft").value = content + $("draft").value;
}

async function applySettings() {
  document.documentElement.dataset.theme = fields.theme.value;
  try {
    const props = await (await request("props")).json();
    $("problem").textContent = "";
    $("model").textContent = props.model_alias;
    const defaults = props.default_generation_settings.params;
    for (const field of namedFields) field.placeholder ||= defaults[field.name] ?? "";
  } catch (error) {
    $("problem").textContent = error.message;
  }
}

$("composer").onsubmit = sendOrStop;
$("draft").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (!replying) $("composer").requestSubmit();
};
document.onkeydown = (event) => {
  if (event.key === "Escape" && !$("settings").open) replying?.abort();
};
$("new-chat").onclick = () => open(null);
$("toggle-history").onclick = ({ target }) => (target.ariaExpanded = String(target.ariaExpanded !== "true"));
$("open-settings").onclick = () => $("settings").showModal();
$("settings").onclose = () => {
  store(SETTINGS_KEY, Object.fromEntries(namedFields.map((field) => [field.name, field.value])));
  applySettings();
};

const settings = JSON.parse(localStorage.getItem(SETTINGS_KEY)) ?? {};
for (const field of namedFields) field.value = settings[field.name] ?? "";
open(storedChats().find((stored) => `#${stored.id}` === location.hash) ?? null);
applySettings();
