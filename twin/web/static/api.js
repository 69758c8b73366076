// Requests to the monitor. The token travels in a header, which no other site can make the browser send.

import { el } from "twin/dom.js";

const PATIENCE_MS = 5000;
const STALE = "The monitor does not answer: this page is stale";
const connection = document.querySelector("#connection");

async function send(path, parameters, options) {
  const token = localStorage.getItem("twin-token");
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch(`api/${path}?${new URLSearchParams(parameters)}`, { ...options, headers });
  if (response.status === 401) signIn(token !== null);
  if (!response.ok) {
    const { detail } = await response.json().catch(() => ({}));
    const message = typeof detail === "string" ? detail : `the monitor answered ${response.status}`;
    throw Object.assign(new Error(message), { status: response.status });
  }
  return response;
}

export async function request(path, parameters = {}, options = {}) {
  return (await send(path, parameters, options)).json();
}

/** A plain link could not carry the token. */
export async function download(path, parameters, fileName) {
  const href = URL.createObjectURL(await (await send(path, parameters, {})).blob());
  el("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Call `refresh` again and again until `signal` aborts. Returns a function that asks for a call now. */
export function poll(refresh, everyMs, signal) {
  let wake = () => {};
  (async () => {
    while (!signal.aborted) {
      const woken = new Promise((resolve) => (wake = resolve));
      const overdue = setTimeout(() => showConnection([STALE]), PATIENCE_MS);
      try {
        if (!document.hidden) showConnection((await refresh()).problems);
      } catch (error) {
        if (signal.aborted || error.status === 401) return;
        showConnection([error.status ? error.message : STALE]);
        if (!error.status) console.warn(error);
      } finally {
        clearTimeout(overdue);
      }
      setTimeout(wake, everyMs);
      await woken;
    }
  })();
  signal.addEventListener("abort", () => showConnection(null));
  return () => wake();
}

function showConnection(problems) {
  connection.textContent = problems ? problems.join(" · ") || "Live" : "";
  connection.className = problems ? (problems.length ? "bad" : "good") : "";
}

function signIn(refused) {
  localStorage.removeItem("twin-token");
  const input = el("input", { type: "password", required: true, pattern: "[ -~]+", ariaLabel: "Token" });
  const onsubmit = (event) => {
    event.preventDefault();
    localStorage.setItem("twin-token", input.value.trim());
    dispatchEvent(new Event("hashchange"));
  };
  const prompt = refused ? el("p.error", "That token was refused.") : el("p", "Enter the dashboard's token.");
  const form = el(
    "form.card.sign-in",
    { onsubmit },
    el("h1", "Sign in"),
    prompt,
    input,
    el("button.primary", "Sign in"),
  );
  document.querySelector("main").replaceChildren(form);
  input.focus();
}
