import { api, prefix, showNotice } from "./console.js";

/** Claims and opens the first unclaimed review. Returns false if there is none. */
export async function openNext(project) {
  const review = await api("POST", `/v1/reviews/claim?project=${encodeURIComponent(project)}`);
  if (review) location.assign(`${prefix}/console/verification/${review.id}`);
  return Boolean(review);
}

document.getElementById("claim-next")?.addEventListener("click", async ({ currentTarget }) => {
  if (!(await openNext(currentTarget.dataset.project))) showNotice("There is no unclaimed document.", "warning");
});
