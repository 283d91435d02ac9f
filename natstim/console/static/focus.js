// Keeps the keyboard's place when the element that had the focus leaves the page.

let visited = [];

addEventListener("focusin", ({ target }) => {
  visited = [...visited.filter((element) => element.isConnected && element !== target), target];
});

/** Runs `redraw`. Then the focus is on a new question, or the latest element that is still there. */
export function keepingFocus(redraw) {
  const [focused, asked] = [document.activeElement, document.querySelector(".question")];
  redraw();
  const question = document.querySelector(".question");
  const isTyping = focused.matches("input") && focused.value && !focused.closest("#start");
  if (question && question !== asked && !isTyping) question.focus();
  else if (!focused.isConnected) {
    (visited.findLast((element) => element.isConnected) ?? document.querySelector("main")).focus();
  }
}
