const choices = [...document.querySelectorAll("select")];
const cases = [...document.querySelectorAll("article")];
for (const choice of choices) choice.onchange = () => {
  for (const each of cases) {
    const groups = each.dataset.groups.split(" ").map(Number);
    each.hidden = choices.some(({ selectedIndex }, n) => selectedIndex && selectedIndex !== groups[n]);
  }
  const shown = cases.filter((each) => !each.hidden).length;
  document.querySelector("output").value = `${shown} of the ${cases.length} on this page`;
};
const enlarged = document.querySelector("dialog");
for (const button of document.querySelectorAll(".pictures button")) button.onclick = () => {
  const { src, alt } = button.querySelector("img");
  Object.assign(enlarged.querySelector("img"), { src, alt });
  enlarged.showModal();
};
