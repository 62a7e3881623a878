// The page reads well without this. It adds the filter and the copy buttons, and opens a card that a link leads to.
const rows = document.querySelector(".rows");
const filters = document.querySelectorAll("[data-show]");
document.querySelector(".filter").hidden = false;

function show(verdict) {
  rows.dataset.showing = verdict;
  for (const button of filters) button.setAttribute("aria-pressed", button.dataset.show === verdict);
}

for (const button of filters) button.addEventListener("click", () => show(button.dataset.show));

for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = "Copied";
  });
}

function reveal() {
  const target = document.getElementById(location.hash.slice(1));
  if (target?.matches("details")) target.open = true;
  if (target?.matches(".row")) show("all");
  target?.scrollIntoView();
}

addEventListener("hashchange", reveal);
reveal();
