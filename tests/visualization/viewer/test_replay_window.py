import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yourdfpy

from armsight.agent.run_writer import RunWriter
from armsight.recordings.labels import read_labels
from armsight.simulation.spider import write_spider
from armsight.values import Ending, Interpretation, Posture
from armsight.visualization.feeds.replay import Replay
from armsight.visualization.palette import ALARM_RED
from armsight.visualization.render.scene_style import BACKDROP

try:
    from PySide6.QtCore import QPoint, Qt
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication, QFileDialog, QMessageBox
except ImportError as error:
    pytest.skip(f"Qt does not load: {error}", allow_module_level=True)

LEFT, Key = Qt.MouseButton.LeftButton, Qt.Key


@pytest.fixture
def window(show, replay):
    return show(replay)


def on_timeline(window, time):
    return QPoint(round(window.panels.time.timeline.x_of(time)), 40)


def click_at(window, time):
    QTest.mouseClick(window.panels.time.timeline, LEFT, pos=on_timeline(window, time))
    window.tick()


def press(window, key, modifier=Qt.KeyboardModifier.NoModifier):
    QTest.keyClick(QApplication.focusWidget() or window, key, modifier)
    window.tick()


def on_screen(widget):
    """What the X server really shows, as RGB."""
    QApplication.processEvents()
    widget.window().repaint()
    corner, window = widget.mapTo(widget.window(), QPoint()), widget.window()
    shot = widget.screen().grabWindow(window.winId(), corner.x(), corner.y(), widget.width(), widget.height()).toImage()
    return np.array(shot.constBits()).reshape(shot.height(), shot.width(), 4)[..., 2::-1].astype(int)


def share(picture, colour):
    return (np.abs(picture - colour).max(axis=2) <= 2).mean()


def test_seeking_moves_the_arm_to_that_frames_posture(window, truth, until, tmp_path):
    model, view = yourdfpy.URDF.load(write_spider(tmp_path), load_meshes=False), window.panels.reconstruction.view
    pictures = []
    for index in (120, 3, 45):
        click_at(window, truth.times[index] + 0.05)
        until(lambda: window.is_up_to_date)
        assert window.moment.index == window.panels.camera.pictured == index
        assert window.header.word == truth.movement_at(truth.times[index]).predicate
        model.update_cfg(dict(zip(truth.scene.arm.joint_names, truth.joints[index], strict=True)))
        for link, actor in view.links.items():
            np.testing.assert_allclose(
                actor.user_matrix, model.get_transform(truth.scene.arm.links[link].name), atol=1e-5
            )
        pictures.append(on_screen(view))
    assert 0.5 < share(pictures[0], BACKDROP) < 0.97 and (pictures[0] != pictures[1]).any(axis=2).mean() > 0.02


def test_the_cameras_preset_lines_up_with_the_picture_and_dragging_orbits(window, truth):
    view, camera = window.panels.reconstruction.view, truth.scene.camera
    press(window, Key.Key_2)
    tool = truth.scene.arm.tool_pose(truth.joints[0])[:3, 3]
    view.renderer.SetWorldPoint(*tool, 1)
    view.renderer.WorldToView()
    x, y, _ = view.renderer.GetViewPoint()
    offset = np.array([x * view.width() / view.height(), -y]) * 1.02 * camera.height / 2
    assert offset == pytest.approx(camera.project_from_base(tool) - (camera.cx, camera.cy), abs=1)
    before = np.array(view.camera.position)
    QTest.mousePress(view, LEFT, pos=QPoint(100, 100))
    QTest.mouseMove(view, QPoint(180, 100))
    QTest.mouseRelease(view, LEFT, pos=QPoint(180, 100))
    assert np.linalg.norm(view.camera.position - before) > 0.3 and view.camera.position[2] == pytest.approx(before[2])


def test_the_usual_keys(window, until):
    playhead = window.playhead
    for key, index in ((Key.Key_Right, 1), (Key.Key_L, 51), (Key.Key_Left, 50), (Key.Key_End, 139), (Key.Key_Home, 0)):
        press(window, key)
        assert window.moment.index == index
    press(window, Key.Key_Plus)
    press(window, Key.Key_Space)
    until(lambda: window.moment.index > 2)
    playhead.seek(1)
    playhead.playing = True
    press(window, Key.Key_Space)
    assert playhead.speed == 2 and not playhead.playing
    press(window, Key.Key_F1)
    assert "Play or pause" in window.findChild(QMessageBox).text()
    window.findChild(QMessageBox).close()


def test_lost_faults_and_unchecked_joints_are_shown(window, truth):
    click_at(window, 3)
    assert share(on_screen(window.header), ALARM_RED) == 0 and "Unchecked: joint7" in window.header.encoders
    click_at(window, 6.5)
    assert window.header.alarm == ("LOST", "The lens is covered.") and share(on_screen(window.header), ALARM_RED) > 0.8
    click_at(window, 10)
    assert window.header.encoders == truth.fault.message and share(on_screen(window.header), ALARM_RED) > 0.4
    assert [state for _, state in window.panels.time.joints.readings] == ["", "fault", "", "", "", "", "unchecked", ""]


def test_a_predicate_has_one_colour_in_every_panel(window, until):
    click_at(window, 2.5)
    until(lambda: window.is_up_to_date)
    panels, colour = window.panels, window.feed.colours["Seizing"]
    panels.reconstruction.view.refine()  # Or else a timer would, sooner or later.
    for widget in (window.header, panels.time.timeline, panels.map, panels.log.table, panels.reconstruction.view):
        assert share(on_screen(widget), colour) > 0, widget


def test_ghosts_switch_on_and_playing_adds_no_actor(window, truth):
    view = window.panels.reconstruction.view
    ghost, actors = view.ghosts["encoders"][2], len(view.renderer.actors)
    click_at(window, 10.05)
    assert not ghost.visibility
    press(window, Key.Key_E)
    assert ghost.visibility and not view.ghosts["prediction"][2].visibility
    turn = np.linalg.inv(view.links[2].user_matrix) @ ghost.user_matrix
    assert np.linalg.norm(cv2.Rodrigues(turn[:3, :3])[0]) == pytest.approx(truth.fault.size, abs=1e-4)
    press(window, Key.Key_P)
    for time in range(14):
        click_at(window, time + 0.5)
    assert len(view.renderer.actors) == actors


def test_clicking_a_unit_goes_through_the_times_that_it_won(window):
    units, unit_map = window.feed.frames["unit"], window.panels.map
    unit = 7 * window.feed.taught.index("Stretching-down") + 3
    visits = [index for index in range(1, len(units)) if units[index] == unit != units[index - 1]]
    unmarked = share(on_screen(window.panels.time.timeline)[22:26], (255, 255, 255))
    assert len(visits) > 1
    for index in (*visits, visits[0]):
        QTest.mouseClick(unit_map, LEFT, pos=unit_map.cell(unit).center().toPoint())
        window.tick()
        assert window.moment.index == index and unit_map.path[-1] == unit
    assert f"won {(units == unit).sum()} of 140" in unit_map.caption
    assert share(on_screen(window.panels.time.timeline)[22:26], (255, 255, 255)) > 3 * unmarked


def test_the_log_is_filtered_by_typing_and_a_row_seeks(window, truth):
    log = window.panels.log
    assert log.model.rowCount() == len(truth.movements) + 1
    press(window, Key.Key_F, Qt.KeyboardModifier.ControlModifier)
    QTest.keyClicks(QApplication.focusWidget(), "FAULT joint2")
    assert [span for span, _ in log.model.rows] == [truth.fault] and not window.playhead.playing
    QTest.mouseClick(log.table.viewport(), LEFT, pos=log.table.visualRect(log.model.index(0, 0)).center())
    assert window.playhead.time == truth.fault.start


def test_a_movement_is_renamed_and_moved_and_saved_as_labels(show, run, truth, until, monkeypatch, tmp_path):
    window = show(Replay(shutil.copytree(run, tmp_path / "run")))
    timeline, second = window.panels.time.timeline, truth.movements[1]
    QTest.mouseDClick(timeline, LEFT, pos=on_timeline(window, second.start + 0.5))
    QTest.keyClicks(QApplication.focusWidget(), "<b>Look</b> 2")
    press(window, Key.Key_Return)
    until(lambda: window.feed.movements[1].predicate == "<b>Look</b> 2")
    QTest.mousePress(timeline, LEFT, pos=on_timeline(window, second.end))
    for time in (2.9, 3.2):
        QTest.mouseMove(timeline, on_timeline(window, time))
    QTest.mouseRelease(timeline, LEFT, pos=on_timeline(window, 3.2))
    window.tick()
    model = window.panels.log.model
    assert model.setData(model.index(1, 0), "0:00,75") and not model.setData(model.index(1, 0), "soon")
    assert model.setData(model.index(0, 2), "Slip")
    press(window, Key.Key_Z, Qt.KeyboardModifier.ControlModifier)

    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Cancel)
    assert window.isWindowModified() and not window.close()
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "film.labels.csv"), ""))
    press(window, Key.Key_S, Qt.KeyboardModifier.ControlModifier)
    saved = read_labels(tmp_path / "film.labels.csv")
    assert [each.predicate for each in saved[:2]] == [truth.movements[0].predicate, "<b>Look</b> 2"]
    assert saved[0].end == saved[1].start == 0.75 and saved[1].end == saved[2].start == pytest.approx(3.2, abs=0.03)
    assert window.close()

    again = show(Replay(tmp_path / "run"))
    assert again.feed.movements == window.feed.movements and "corrections" in again.notice.text()
    press(again, Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    assert again.feed.movements == again.feed.run.movements != window.feed.movements


def test_a_movement_is_split_inserted_and_joined(window, truth, until):
    second = truth.movements[1]
    for key, time, word in [(Key.Key_X, second.start + 0.3, "Later"), (Key.Key_I, 0.1, "New")]:
        window.playhead.seek(time)
        press(window, key)
        QTest.keyClicks(QApplication.focusWidget(), word)
        press(window, Key.Key_Return)
        until(lambda word=word: word in [each.predicate for each in window.feed.movements])
    first = truth.movements[0].predicate
    assert [each.predicate for each in window.feed.movements[:5]] == [first, "New", first, second.predicate, "Later"]
    assert window.feed.ends[:5] == pytest.approx([0.1, 0.6, second.start, second.start + 0.3, second.end], abs=1e-3)
    press(window, Key.Key_Delete)
    assert [each.predicate for each in window.feed.movements[:3]] == [first, first, second.predicate]


def test_a_cut_off_run_without_its_video_or_opengl_is_still_shown(show, truth, until, tmp_path):
    run = truth.write(tmp_path / "run", tmp_path / "gone.mp4")
    (run / "frames.bin").write_bytes((run / "frames.bin").read_bytes()[:20_000])
    window = show(Replay(run), opengl=False)
    click_at(window, 3)
    assert window.notice.isVisible() and "incomplete" in window.notice.text() and "--video" in window.feed.no_picture
    assert window.is_up_to_date and 0.5 < share(on_screen(window.panels.reconstruction.view), BACKDROP) < 0.97


def test_a_video_that_goes_missing_while_it_is_shown_is_reported(show, truth, run, until, tmp_path):
    video = shutil.copy(run.parent / "film.mp4", tmp_path / "film.mp4")
    window = show(Replay(truth.write(tmp_path / "run", video)))
    until(lambda: window.panels.camera.pictured == 0)
    video.unlink()
    click_at(window, 12)
    until(lambda: window.is_up_to_date)
    assert window.panels.camera.pictured is None and "film.mp4" in window.feed.no_picture


def test_photographs_of_a_station_without_a_map_are_shown_one_by_one(show, truth, until, tmp_path):
    (photos := tmp_path / "photos").mkdir()
    scene = replace(truth.scene, predicates=(), map_shape=(0, 0), unit_predicates=())
    with RunWriter(tmp_path / "run", scene, photos, stills=True) as writer:
        for index in range(3):
            cv2.imwrite(str(photos / f"{index}.png"), np.full((240, 320, 3), 100 + 50 * index, np.uint8))
            writer.add(Interpretation(index, "tracking", posture=Posture(truth.joints[40 * index], np.eye(8))))
        writer.finish(Ending())
    window = show(Replay(tmp_path / "run"))
    for key, index in ((Key.Key_End, 2), (Key.Key_Left, 1), (Key.Key_Down, 2), (Key.Key_Up, 0)):
        press(window, key)
        until(lambda: window.is_up_to_date)
        assert window.panels.time.clock.text() == f"Photograph {index + 1} of 3"
        assert share(on_screen(window.panels.camera), [100 + 50 * index] * 3) > 0.5
    assert window.header.word == "Posture found" and window.corrections is None


def test_a_spike_of_one_frame_survives_in_a_plot_of_an_hour(display):
    from armsight.visualization.viewer.joint_plots import envelope

    times, values = np.arange(108_000) / 30, np.zeros(108_000)
    values[54_321], values[:3000] = 1, np.nan
    low, high = envelope(times, values, values, np.linspace(0, 3600, 601))
    assert np.flatnonzero(high > 0).tolist() == [301] and np.isnan(low[:16]).all() and not low[16:].any()
