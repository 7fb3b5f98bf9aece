// Keeps the keyboard's focus where a student needs it, while the server redraws parts of the page.
(() => {
  const CONTROLS = "button, input, [tabindex='0']";
  const REGIONS = ".dialog, .q-tab-panel, .guide, .timeline, .stage, .controls";
  let last = null; // This control was the last to have the focus.
  let region = null; // This part of the page contained that control.

  const isUsable = (control) => control.isConnected && !control.disabled && control.checkVisibility();
  const firstControlIn = (part) =>
    [...part.querySelectorAll(".usual"), ...part.querySelectorAll(CONTROLS)].find(isUsable);

  function keepFocus() {
    // A question, or the feedback on it, takes the focus once as it appears.
    const asking = document.querySelector(".takes-focus:not([data-has-taken])");
    if (asking && !document.querySelector(".dialog")) {
      asking.dataset.hasTaken = "";
      (asking.matches(CONTROLS) ? asking : firstControlIn(asking))?.focus({ preventScroll: true });
      asking.closest(".q-tab-panel").scrollIntoView({ block: "nearest" });
    } else if (last && !isUsable(last) && !last.closest(".q-menu")) {
      // The focused control is gone or disabled, so another one nearby takes the focus.
      const next = (region?.isConnected && firstControlIn(region)) || firstControlIn(document.body);
      next?.focus({ preventScroll: true });
    }
  }

  document.addEventListener("focusin", (event) => {
    last = event.target.closest(CONTROLS) ?? event.target;
    region = last.closest(REGIONS);
  });
  // The delay lets a closing dialog give the focus back first.
  let timer = null;
  new MutationObserver(() => {
    timer ??= setTimeout(() => {
      timer = null;
      keepFocus();
    }, 50);
  }).observe(document.body, { subtree: true, childList: true, attributeFilter: ["disabled", "class"] });
})();
