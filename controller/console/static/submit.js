// The form that submits a job. It shows the chosen flow's parameters, and accepts files dropped anywhere on the page.

import { prefix } from "./console.js";

const form = document.getElementById("submit");

function showParameters() {
  for (const set of form.querySelectorAll("[data-flow]")) {
    set.hidden = set.disabled = set.dataset.flow !== form.elements.flow.value;
  }
}

if (form) {
  showParameters();
  form.elements.flow.addEventListener("change", showParameters);
  addEventListener("pageshow", showParameters);
  form.addEventListener("sent", (event) => {
    event.preventDefault();
    location.assign(`${prefix}/console/jobs/${event.detail.id}`);
  });
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      form.classList.toggle("hovered", name === "dragover");
      if (name !== "drop") return;
      form.elements.file.files = event.dataTransfer.files;
      form.requestSubmit();
    });
  }
}
