// The page is drawn from the run's stream alone, so a reload or a fork shows just the same.
"use strict";
const byId = (id) => document.getElementById(id);
const chat = byId("chat");
let turn = "";

async function post(action, fields) {
	try {
		const answer = await fetch(action, { method: "POST", body: new URLSearchParams(fields) });
		const text = await answer.text();
		if (!answer.ok) throw new Error(text);
		if (text) location.assign(text);
		return true;
	} catch (error) {
		byId("status").textContent = error.message;
		return false;
	}
}

function add(kind, text, key, actions = []) {
	const line = Object.assign(document.createElement("p"), { className: kind });
	line.append(Object.assign(document.createElement("span"), { textContent: text }));
	for (const action of actions) {
		line.append(Object.assign(document.createElement("button"), { name: action, textContent: action, onclick: () => post(action, { key }) }));
	}
	return chat.appendChild(line);
}

function setBusy(busy) {
	byId("stop").hidden = !busy;
	byId("send").hidden = busy;
}

// The line of each attempt's tokens. A void withdraws it: that attempt has failed, and another says it all again.
const lines = new Map();

function show({ value, step, attempt, void: withdrawn }) {
	const writer = `${attempt} ${step}`;
	if (withdrawn) {
		lines.get(writer)?.remove();
		return lines.delete(writer);
	}
	if (value.kind === "token") {
		if (!lines.has(writer)) lines.set(writer, add("answer", ""));
		return lines.get(writer).firstChild.append(value.text);
	}
	for (const button of chat.querySelectorAll(".question button")) button.remove();
	if (value.kind === "said") turn = value.key;
	setBusy(value.kind !== "over");
	if (value.text) add(value.kind, value.text, value.key, { said: ["fork"], question: ["approve", "decline"] }[value.kind]);
}

// After a cut, the browser reconnects by itself and says which chunk it had last.
const feed = new EventSource("feed");
feed.onopen = () => (byId("status").textContent = "");
feed.onerror = () => (byId("status").textContent = feed.readyState === EventSource.CLOSED ? "This chat is gone." : "Reconnecting…");
feed.onmessage = (message) => {
	show(JSON.parse(message.data));
	chat.scrollTop = chat.scrollHeight;
};
feed.addEventListener("end", () => {
	feed.close();
	byId("status").textContent = "This chat has ended.";
});

// The key makes a message safe to send again after an error.
let messageKey = crypto.randomUUID();
byId("say").oninput = () => (messageKey = crypto.randomUUID());
byId("say").onsubmit = async (event) => {
	event.preventDefault();
	const { text } = event.target.elements;
	if (await post("say", { text: text.value, key: messageKey })) text.value = "";
};
byId("stop").onclick = () => post("stop", { key: turn });
byId("kill").onclick = () => post("kill");
