import { api, prefix, say } from "./console.js";

/** Open the first document that nobody holds. False if there is none. */
export async function openNext(project) {
  const review = await api("POST", `/v1/reviews/claim?project=${encodeURIComponent(project)}`);
  if (review) location.assign(`${prefix}/console/verification/${review.id}`);
  return Boolean(review);
}

document.getElementById("claim-next")?.addEventListener("click", async ({ currentTarget }) => {
  if (!(await openNext(currentTarget.dataset.project))) say("No document is free to claim.", "warning");
});
