// The theme, the keys and the forms' conveniences. It runs before the page is drawn, so the theme does not flash.
"use strict";
(() => {
	const root = document.documentElement;
	const byId = (id) => document.getElementById(id);
	root.classList.add("script");
	if (localStorage.getItem("towpath-theme")) root.dataset.theme = localStorage.getItem("towpath-theme");

	function switchTheme() {
		const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
		root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
		if (root.dataset.theme !== system) return localStorage.setItem("towpath-theme", root.dataset.theme);
		delete root.dataset.theme;
		localStorage.removeItem("towpath-theme");
	}

	function moveRow(by) {
		const rows = [...document.querySelectorAll("[data-row]")];
		const at = rows.indexOf(document.activeElement);
		rows[at < 0 ? 0 : at + by]?.focus();
	}

	function leave() {
		const open = document.querySelector(".action[open]");
		if (!open) return document.activeElement.blur();
		open.open = false;
		open.querySelector("summary").focus();
	}

	const keys = {
		"/": () => document.querySelector("#find [name=id]").focus(),
		"?": () => byId("keys").togglePopover(),
		j: () => moveRow(1),
		k: () => moveRow(-1),
		l: () => byId("live").click(),
		m: switchTheme,
	};
	let going = false;
	document.addEventListener("keydown", (event) => {
		if (!byId("page") || event.ctrlKey || event.metaKey || event.altKey) return;
		if (event.key === "Escape") return leave();
		if (event.target.matches("input:not([type=checkbox]), textarea, select")) return;
		const wasGoing = going;
		going = event.key === "g";
		if (wasGoing) {
			[...document.querySelectorAll("[data-go]")].find((link) => link.dataset.go === event.key)?.click();
		} else if (Object.hasOwn(keys, event.key)) {
			event.preventDefault();
			keys[event.key]();
		}
	});

	document.addEventListener("click", (event) => {
		if (event.target.closest("#theme")) switchTheme();
		const choice = event.target.closest("[data-signal]");
		for (const name of choice ? ["signal", "key", "value"] : []) choice.form.elements[name].value = choice.dataset[name];
	});
	// A file's own time is when its records were taken, unless the operator says otherwise.
	document.addEventListener("input", ({ target }) => {
		if (target.name === "taken") target.dataset.typed = target.value;
		const taken = target.files?.[0] && target.form.elements.taken;
		if (taken && !taken.dataset.typed) taken.value = new Date(target.files[0].lastModified).toISOString();
	});
	document.addEventListener("toggle", (event) => {
		// A form that was refused is open from the start, and its fields may not have been parsed yet.
		if (event.target.matches(".action[open]")) event.target.querySelector("input:not([type=hidden]), .confirm button")?.focus();
	}, true);

	// A double click must not send a form twice.
	document.addEventListener("submit", (event) => {
		if (event.target.hasAttribute("aria-busy")) event.preventDefault();
		else if (event.target.method === "post") event.target.setAttribute("aria-busy", "true");
		setTimeout(() => event.target.removeAttribute("aria-busy"), 5000);
	});

	// Each row of the quarantine is a page of its own, so the places in its list and on the page are carried over.
	const list = () => document.querySelector(".inbox #list");
	addEventListener("pagehide", () => sessionStorage.setItem("towpath-place", list() ? JSON.stringify([list().scrollTop, scrollY]) : ""));
	function keepPlace() {
		const [inList, onPage] = JSON.parse(sessionStorage.getItem("towpath-place") || "[0, 0]");
		const row = list().querySelector(".item[aria-current]");
		list().scrollTop = inList;
		if (row) list().scrollTop = Math.min(Math.max(inList, row.offsetTop + row.offsetHeight - list().clientHeight), row.offsetTop);
		if (!byId("notice")) scrollTo(0, onPage);
	}
	addEventListener("DOMContentLoaded", () => {
		if (list()) keepPlace();
		document.querySelector("form .notice.bad")?.scrollIntoView({ block: "center" });
	});
})();
