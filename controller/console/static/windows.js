// The editor of a project's windows.

const form = document.getElementById("windows");

if (form) {
  form.querySelector("datalist").append(...Intl.supportedValuesOf("timeZone").map((zone) => new Option(zone)));
  form.addEventListener("click", ({ target }) => {
    if (target.name === "add") {
      target.before(form.querySelector("template").content.cloneNode(true));
      target.previousElementSibling.querySelector("input").focus();
    } else if (target.name === "remove") {
      target.closest(".window").remove();
      form.elements.add.focus();
    }
  });
  form.encode = (fields) => ({
    timezone: fields.get("timezone").trim(),
    flows: fields.getAll("flows"),
    windows: [...form.querySelectorAll(".window")].map((window) => ({
      days: [...window.querySelectorAll(":checked")].map((day) => day.value),
      start: window.elements.start.value,
      end: window.elements.end.value,
    })),
  });
}
