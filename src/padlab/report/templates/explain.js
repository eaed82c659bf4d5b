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
