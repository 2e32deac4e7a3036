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
		if (event.target.matches("input, textarea")) return;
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
	});
	document.addEventListener("toggle", (event) => {
		if (event.target.matches(".action[open]")) event.target.querySelector("input:not([type=hidden]), button").focus();
	}, true);

	// A double click must not send a form twice.
	document.addEventListener("submit", (event) => {
		if (event.target.hasAttribute("aria-busy")) event.preventDefault();
		else if (event.target.method === "post") event.target.setAttribute("aria-busy", "true");
		setTimeout(() => event.target.removeAttribute("aria-busy"), 5000);
	});
	addEventListener("DOMContentLoaded", () => document.querySelector("form .notice.bad")?.scrollIntoView({ block: "center" }));
})();
