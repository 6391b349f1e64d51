import type { VNode } from "preact";
import type { Status } from "../../api/types";

export function OtherDevices({ status: { lan_link: link, lan_link_revoked } }: { status: Status }): VNode {
  if (lan_link_revoked) {
    return (
      <p class="quiet">
        The link for other devices has been revoked. For a new one, start <code>tensorlap serve --lan</code> again.
      </p>
    );
  }
  if (!link) {
    return (
      <p class="quiet">
        To time a phone or another computer, start the server with <code>tensorlap serve --lan</code>.
      </p>
    );
  }
  return (
    <section class="card invitation">
      <img src="/api/page/qr.svg" alt="QR code of the link for other devices" width={176} height={176} />
      <div>
        <h2>Run it on a phone</h2>
        <p>
          Scan the code from the same network, and accept the certificate: on iOS, <em>Show Details</em>, then{" "}
          <em>visit this website</em>; on Android, <em>Advanced</em>, then <em>Proceed</em>.
        </p>
        <p class="code">{link}</p>
        <p class="quiet">Anyone with this link can read models and runs and add runs, and nothing else.</p>
      </div>
    </section>
  );
}
