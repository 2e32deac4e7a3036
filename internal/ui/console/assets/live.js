// The live refresh. It fetches the page again and changes only what differs, so the
// focus, open rows and scroll positions stay. It leaves alone a form that is in use or in
// plain sight, and only marks that as stale once its subject has changed (data-seen).
"use strict";
(() => {
	const page = document.getElementById("page");
	const button = document.getElementById("live");
	if (!page) return;
	if (!page.dataset.refresh) return button.remove();

	const interval = () => (page.hasAttribute("data-hurry") ? 700 : 3000);
	const kept = "[data-keep], [form=selection]:checked, form.card, form:focus-within, .action[open] > form";
	const holdsKept = (node) => node instanceof Element && (node.matches(kept) || node.querySelector(kept));
	// A field whose name is "id" hides its form's property of that name.
	const idOf = (node) => (node instanceof Element && node.getAttribute("id")) || "";

	function copyAttributes(node, fresh) {
		for (const name of node.getAttributeNames()) {
			if (name !== "open" && !fresh.hasAttribute(name)) node.removeAttribute(name);
		}
		for (const { name, value } of fresh.attributes) {
			if (name !== "open" && node.getAttribute(name) !== value) node.setAttribute(name, value);
		}
	}

	// Children are paired by id, or else in order among those of their tag.
	function morphChildren(node, fresh) {
		const keyOf = (child) => child.nodeName + "#" + idOf(child);
		const unpaired = Map.groupBy(node.childNodes, keyOf);
		const pairs = [...fresh.childNodes].map((child) => [unpaired.get(keyOf(child))?.shift(), child]);
		const leftOver = new Set([...unpaired.values()].flat());
		for (const child of leftOver) {
			if (!holdsKept(child)) child.remove();
		}
		let next = node.firstChild;
		for (const [old, child] of pairs) {
			while (leftOver.has(next)) next = next.nextSibling;
			if (old && old !== next && old.contains(document.activeElement)) {
				next = old; // moving it would drop the focus, so those before it move instead
			}
			if (old && old === next) next = next.nextSibling;
			else node.insertBefore(old ?? child, next);
			if (old) morph(old, child);
		}
	}

	function morph(node, fresh) {
		if (!(node instanceof Element)) {
			if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
		} else if (!node.matches(kept) && !node.isEqualNode(fresh)) {
			copyAttributes(node, fresh);
			morphChildren(node, fresh);
		}
	}

	function show(text, tone) {
		button.className = "quiet " + tone;
		button.lastElementChild.textContent = text;
	}

	const dropNotice = () => document.getElementById("notice")?.remove();

	let paused = sessionStorage.getItem("towpath-paused") === "yes";
	let busy = false;
	const showState = () => (paused ? show("Paused", "plain") : show("Live", "good"));

	async function refresh() {
		if (paused || busy || document.hidden) return;
		busy = true;
		try {
			const answer = await fetch(page.dataset.refresh, { headers: { "Towpath-Refresh": "1" }, signal: AbortSignal.timeout(30000) });
			if (!answer.ok) return show(answer.status === 401 ? "Signed out" : "Not updating", "bad");
			const doc = new DOMParser().parseFromString(await answer.text(), "text/html");
			showState();
			if (paused || getSelection().toString()) return; // somebody is about to copy it
			for (const form of page.querySelectorAll("[data-seen]")) {
				if (doc.getElementById(idOf(form))?.dataset.seen !== form.dataset.seen) form.setAttribute("data-stale", "");
			}
			if (doc.getElementById("page").dataset.standing !== page.dataset.standing || performance.now() > 30000) dropNotice();
			morph(page, doc.getElementById("page"));
		} catch {
			show("Not updating", "bad");
		} finally {
			busy = false;
		}
	}

	button.addEventListener("click", () => {
		paused = !paused;
		sessionStorage.setItem("towpath-paused", paused ? "yes" : "no");
		showState();
		refresh();
	});
	document.addEventListener("input", (event) => event.target.form?.setAttribute("data-keep", ""));
	document.addEventListener("visibilitychange", refresh);
	// Back may bring a page out of the browser's memory, just as it was left.
	addEventListener("pageshow", (event) => {
		if (!event.persisted) return;
		dropNotice();
		refresh();
	});
	showState();
	// A page that is slow to read asks less often, to spare the database.
	setTimeout(async function again() {
		const began = performance.now();
		await refresh();
		setTimeout(again, Math.min(Math.max(interval(), 10 * (performance.now() - began)), 60000));
	}, interval());
})();
