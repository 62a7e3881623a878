"""Network cameras on loopback, which can stall and hang up."""

import re
import socketserver
import struct
import threading
import time
from contextlib import suppress
from fractions import Fraction

import av
import cv2


class NetworkCamera(socketserver.ThreadingTCPServer):
    """Shows `image` at 30 fps while `flowing` is set."""

    daemon_threads = True
    scheme = ""

    def __init__(self, image):
        super().__init__(("127.0.0.1", 0), socketserver.StreamRequestHandler)
        self.image, self.flowing, self._hang_ups = image, threading.Event(), 0
        self.url = f"{self.scheme}://admin:hunter2@127.0.0.1:{self.server_address[1]}/live?key=hunter2"
        self.flowing.set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *exception):
        self.hang_up()
        self.shutdown()
        self.server_close()

    def hang_up(self):
        self._hang_ups += 1

    def finish_request(self, request, client_address):
        with suppress(OSError):
            self.talk(request)

    def pictures(self):
        mine = self._hang_ups
        while mine == self._hang_ups:
            if self.flowing.is_set():
                yield self.image
            time.sleep(1 / 30)


class MjpegCamera(NetworkCamera):
    scheme = "http"

    def talk(self, peer):
        peer.recv(4096)
        peer.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n")
        for image in self.pictures():
            jpeg = cv2.imencode(".jpg", image[..., ::-1])[1].tobytes()
            peer.sendall(b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (len(jpeg), jpeg))


class RtspCamera(NetworkCamera):
    """H.264 over RTP, interleaved on the control connection."""

    scheme = "rtsp"
    SDP = "v=0\r\ns=-\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"

    def talk(self, peer):
        request = ""
        while not request.startswith("PLAY"):
            if not (request := peer.recv(4096).decode()):
                return
            body = self.SDP if request.startswith("DESCRIBE") else ""
            lines = ["RTSP/1.0 200 OK", re.search(r"CSeq: \d+", request)[0], "Session: 1"]
            lines += ["Transport: RTP/AVP/TCP;unicast;interleaved=0-1", f"Content-Length: {len(body)}", "", body]
            peer.sendall("\r\n".join(lines).encode())
        encoder, count = av.CodecContext.create("libx264", "w"), 0
        encoder.height, encoder.width = self.image.shape[:2]
        encoder.pix_fmt, encoder.time_base, encoder.gop_size = "yuv420p", Fraction(1, 30), 10
        encoder.options = {"tune": "zerolatency", "threads": "1"}
        for number, image in enumerate(self.pictures()):
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            frame.pts = number
            units = re.split(b"\0?\0\0\1", b"".join(map(bytes, encoder.encode(frame))))[1:]
            for unit in units:
                count += 1
                header = struct.pack(">BBHII", 0x80, 96 + 128 * (unit is units[-1]), count % 2**16, 3000 * number, 1)
                peer.sendall(struct.pack(">cBH", b"$", 0, len(header + unit)) + header + unit)
