import type { VNode } from "preact";

export function OtherDevices({ link }: { link: string | null }): VNode {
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
