"""Writes made-up flights in each log format. The tests have pymavlink and pyulog read them back."""

import re
import struct

import numpy as np
from pymavlink.DFReader import FORMAT_TO_STRUCT
from pymavlink.dialects.v20 import ardupilotmega

from tests.flights.made_up import ELEVATION_M, LATITUDE, LONGITUDE, G, Sampler
from twin.writers import write_table

ACCELERATIONS, RATES = ("accel_x", "accel_y", "accel_z"), ("roll_rate", "pitch_rate", "yaw_rate")
MAV_TYPES = {"plane": 1, "multicopter": 2, "vtol": 22}
TOP_SPEED_M_S = 22.0


def _packed(prefix, types, columns):
    """A row of bytes for each message."""
    records = np.zeros(len(np.atleast_1d(columns[0])), [(f"f{n}", kind) for n, kind in enumerate(types)])
    for name, values in zip(records.dtype.names, columns, strict=True):
        records[name] = np.rint(values).astype(np.int64) if records[name].dtype.kind in "iu" else values
    body = records.view(np.uint8).reshape(len(records), -1)
    return np.hstack([np.tile(np.frombuffer(prefix, np.uint8), (len(body), 1)), body])


def _write(path, head, streams):
    """Streams are (times, rows of bytes), and are merged by time, a minute at once."""
    with path.open("wb") as file:
        file.write(head)
        last = max(times.max() for times, _ in streams)
        for first in np.arange(min(times.min() for times, _ in streams), last + 1, 6e7):
            parts = [
                (t[keep], rows[keep]) for t, rows in streams for keep in [(t >= first) & (t < first + 6e7)]
            ]
            order = np.argsort(np.concatenate([t for t, _ in parts]), kind="stable")
            lengths = np.concatenate([np.full(len(rows), rows.shape[1]) for _, rows in parts])
            starts, data, done = np.empty(len(order), int), np.empty(lengths.sum(), np.uint8), 0
            starts[order] = np.cumsum(lengths[order]) - lengths[order]
            for _, rows in parts:
                data[starts[done : done + len(rows), None] + np.arange(rows.shape[1])] = rows
                done += len(rows)
            file.write(data.tobytes())
    return path


def dataflash_messages(sortie, imu_hz=50, old=False, clutter=0, keep=None):
    """By name: types, fields and columns. `old` logs have IMU2 and NKF1, and no instance fields."""
    sample = Sampler(sortie)
    imu, fast, slow = sample(imu_hz), sample(25), sample(5)
    rows = slice(None) if keep is None else keep(len(imu.t))
    first = [imu[name][rows] for name in ("us", *RATES, *ACCELERATIONS)]
    second = [first[0], *(values + 1 for values in first[1:])]
    both = [np.column_stack(pair).ravel() for pair in zip(first, second, strict=True)]
    six, degrees = "GyrX,GyrY,GyrZ,AccX,AccY,AccZ", lambda name: np.degrees(fast[name])
    gps_s = slow.t + sortie.start_s - 315_964_800 + 18 if sortie.start_s else 0 * slow.t
    vibes = [slow["vibration"] * share for share in (0.5, 0.6, 1)]
    firmware = "ArduCopter" if sortie.vehicle == "multicopter" else "ArduPlane"
    board = [f"CubeOrange {' '.join(re.findall('.{8}', sortie.serial))}"] * bool(sortie.serial)
    settings = {
        "ARSPD_FBW_MAX" if old else "AIRSPEED_MAX": TOP_SPEED_M_S,
        "Q_ENABLE": sortie.vehicle == "vtol",
    }
    messages = {
        "MSG": ("QZ", "Message", [np.zeros(1 + len(board)), [f"{firmware} V4.5.7 (2a3dc4b7)", *board]]),
        "PARM": ("QNf", "Name,Value", [np.zeros(2), list(settings), list(map(float, settings.values()))]),
        "ATT": (
            "QccC",
            "Roll,Pitch,Yaw",
            [fast["us"], degrees("roll"), degrees("pitch"), degrees("yaw") % 360],
        ),
        "POS": (
            "QLLff",
            "Lat,Lng,Alt,RelHomeAlt",
            [fast["us"], LATITUDE, LONGITUDE, ELEVATION_M + fast["height"], fast["height"]],
        ),
        "GPS": (
            "QBIHLL",
            "Status,GMS,GWk,Lat,Lng",
            [slow["us"], 3, gps_s % 604_800 * 1e3, gps_s // 604_800, LATITUDE, LONGITUDE],
        ),
        "RCOU": ("QHHHH", "C1,C2,C3,C4", [fast["us"], *(fast[f"servo{n}"] for n in range(1, 5))]),
    }
    velocity, wind = (
        [fast[name] for name in ("north", "east", "down")],
        [fast["wind_north"], fast["wind_east"]],
    )
    if old:
        messages |= {"IMU": ("Qffffff", six, first), "IMU2": ("Qffffff", six, second)}
        messages["NKF1"] = ("Qfff", "VN,VE,VD", [fast["us"], *velocity])
        messages["NKF2"] = ("Qcc", "VWN,VWE", [fast["us"], *wind])
        messages["VIBE"] = (
            "QfffIII",
            "VibeX,VibeY,VibeZ,Clip0,Clip1,Clip2",
            [slow["us"], *vibes, 0, slow["clipping"], 0],
        )
    else:
        messages["IMU"] = ("QBffffff", f"I,{six}", [both[0], np.arange(len(both[0])) % 2, *both[1:]])
        messages["XKF1"] = ("QBfff", "C,VN,VE,VD", [fast["us"], 0, *velocity])
        messages["XKF2"] = ("QBcc", "C,VWN,VWE", [fast["us"], 0, *wind])
        messages["VIBE"] = ("QBfffI", "IMU,VibeX,VibeY,VibeZ,Clip", [slow["us"], 0, *vibes, slow["clipping"]])
    if sortie.vehicle == "multicopter":
        changes = [np.flatnonzero(np.diff(slow[name] > 0.5)) for name in ("armed", "flying")]
        times = slow["us"][[changes[0][0], *changes[1], changes[0][1]]]
        messages["EV"] = ("QB", "Id", [times, np.array([10, 28, 18, 11])])
    elif old:
        messages["ARSP"] = ("Qf", "Airspeed", [fast["us"], fast["airspeed"]])
    else:
        messages["ARSP"] = ("QBfB", "I,Airspeed,Pri", [fast["us"], 0, fast["airspeed"], 0])
        messages["AOA"] = ("Qff", "AOA,SSA", [fast["us"], degrees("alpha"), degrees("beta")])
        messages["STAT"] = ("QBB", "isFlying,Armed", [slow["us"], slow["flying"], slow["armed"]])
    other = ("Q" + "f" * 10, "A,B,C,D,E,F,G,H,J,K", [fast["us"], *[fast["roll"]] * 10])
    return messages | {f"X{number}": other for number in range(clutter)}


def write_dataflash(path, sortie, **options):
    head, streams = (
        struct.pack(
            "<5B4s16s64s", 0xA3, 0x95, 128, 128, 89, b"FMT", b"BBnNZ", b"Type,Length,Name,Format,Columns"
        ),
        [],
    )
    for kind, (name, (letters, fields, columns)) in enumerate(dataflash_messages(sortie, **options).items()):
        codes, scales, _ = zip(*map(FORMAT_TO_STRUCT.get, letters), strict=True)
        types = [f"S{code[:-1]}" if code.endswith("s") else f"<{code}" for code in codes]
        stored = [values / scale if scale else values for values, scale in zip(columns, scales, strict=True)]
        streams.append((columns[0], rows := _packed(bytes([0xA3, 0x95, kind]), types, stored)))
        texts = (name.encode(), letters.encode(), f"TimeUS,{fields}".encode())
        head += struct.pack("<5B4s16s64s", 0xA3, 0x95, 128, kind, rows.shape[1], *texts)
    return _write(path, head, streams)


def write_dataflash_text(path, sortie, **options):
    lines, timed = ["FMT, 128, 89, FMT, BBnNZ, Type,Length,Name,Format,Columns"], []
    for kind, (name, (letters, fields, columns)) in enumerate(dataflash_messages(sortie, **options).items()):
        lines.append(f"FMT, {kind}, 0, {name}, {letters}, TimeUS,{fields}")
        form = ", ".join([name, *("%s" if c in "NZ" else "%.0f" if c in "QBHI" else "%.7g" for c in letters)])
        cells = (np.broadcast_to(values, len(columns[0])).tolist() for values in columns)
        timed += [(row[0], form % row) for row in zip(*cells, strict=True)]
    lines += [line for _, line in sorted(timed, key=lambda pair: pair[0])]
    path.write_text("\n".join([*lines, ""]), newline="\r\n")
    return path


def _ulog_message(kind, body):
    return struct.pack("<HB", len(body), ord(kind)) + body


def _ulog_value(kind, key, value):
    return _ulog_message(kind, bytes([len(key)]) + key.encode() + value)


def write_ulog(path, sortie, imu_hz=200, clutter=0, keep=None, text=b"Takeoff detected"):
    sample = Sampler(sortie)
    imu, fast, slow = sample(imu_hz), sample(20), sample(2)
    rows = slice(None) if keep is None else keep(len(imu.t))
    gyro, accel = (np.column_stack([imu[name] for name in names])[rows] for names in (RATES, ACCELERATIONS))
    torque = np.column_stack([(fast[f"servo{n}"] - 1500) / 500 for n in (1, 2, 4)])
    topics = {
        "sensor_combined": ("float[3] gyro_rad;float[3] accelerometer_m_s2", [imu["us"][rows], gyro, accel]),
        "vehicle_attitude": ("float[4] q", [fast["us"], fast.quaternion()]),
        "vehicle_local_position": (
            "double ref_lat;float z;float vx;float vy;float vz",
            [fast["us"], LATITUDE, -fast["height"], fast["north"], fast["east"], fast["down"]],
        ),
        "vehicle_imu_status": (
            "uint32_t[3] accel_clipping;float accel_vibration_metric",
            [slow["us"], np.outer(slow["clipping"], [0, 0, 1]), slow["vibration"] / 4],
        ),
        "vehicle_land_detected": ("bool landed", [slow["us"], 1 - slow["flying"]]),
        "actuator_armed": ("bool armed", [slow["us"], slow["armed"]]),
        "vehicle_gps_position": (
            "uint64_t time_utc_usec",
            [slow["us"], 1e6 * (slow.t + (sortie.start_s or 0))],
        ),
        "actuator_controls_1" if sortie.vehicle == "vtol" else "vehicle_torque_setpoint": (
            f"float[3] {'control' if sortie.vehicle == 'vtol' else 'xyz'}",
            [fast["us"], torque],
        ),
    }
    if sortie.vehicle != "multicopter":
        topics["airspeed_validated"] = ("float calibrated_airspeed_m_s", [fast["us"], fast["airspeed"]])
        wind = [slow["us"], slow["wind_north"], slow["wind_east"]]
        topics["wind"] = ("float windspeed_north;float windspeed_east", wind)
    topics |= {
        f"other_{n}": ("float[14] values", [fast["us"], fast["roll"][:, None]]) for n in range(clutter)
    }
    head = b"ULog\x01\x12\x35\x01" + bytes(8) + _ulog_message("B", bytes(40))
    head += _ulog_value("I", f"char[{len(sortie.serial)}] sys_uuid", sortie.serial.encode())
    head += _ulog_value("P", "int32_t MAV_TYPE", struct.pack("<i", MAV_TYPES[sortie.vehicle]))
    head += _ulog_value("P", "float FW_AIRSPD_MAX", struct.pack("<f", TOP_SPEED_M_S))
    subscriptions, streams = b"", []
    for number, (name, (fields, columns)) in enumerate(topics.items()):
        head += _ulog_message("F", f"{name}:uint64_t timestamp;{fields};uint8_t[3] _padding0;".encode())
        subscriptions += _ulog_message("A", struct.pack("<BH", 0, number) + name.encode())
        codes = {"float": "f4", "double": "f8", "bool": "u1", "uint32_t": "u4", "uint64_t": "u8"}
        types = ["u8", *(count + codes[kind] for kind, count in re.findall(r"(\w+)\[?(\d*)]? ", fields))]
        size = 2 + sum(np.dtype(kind).itemsize for kind in types)
        streams.append((columns[0], _packed(struct.pack("<HBH", size, ord("D"), number), types, columns)))
    return _write(path, head + subscriptions + _ulog_message("L", b"6" + bytes(8) + text), streams)


def mavlink_stream(name, arrivals_us, sender=(1, 1), **fields):
    """MAVLink 2 packets, each after its time of arrival."""
    message = getattr(ardupilotmega, f"MAVLink_{name.lower()}_message")
    codes = re.findall(r"(\d*)(\w)", message.unpacker.format)
    types = [f"S{count}" if code == "s" else f"<{count}{code}" for count, code in codes]
    prefix = bytes([0xFD, message.unpacker.size, 0, 0, 0, *sender]) + message.id.to_bytes(3, "little")
    columns = [fields.get(field, 0) for field in message.ordered_fieldnames]
    rows = _packed(prefix, types, [np.broadcast_to(columns[0], len(arrivals_us)), *columns[1:]])
    crc = np.full(len(rows), 0xFFFF, np.uint16)
    for column in [*rows.T[1:], np.uint8(message.crc_extra)]:
        mixed = column ^ crc.astype(np.uint8)
        mixed = (mixed ^ (mixed << 4)).astype(np.uint16)
        crc = (crc >> 8) ^ (mixed << 8) ^ (mixed << 3) ^ (mixed >> 4)
    return arrivals_us, np.hstack([_packed(b"", [">u8"], [arrivals_us]), rows, _packed(b"", ["<u2"], [crc])])


def telemetry(sortie, imu_hz=4, system=1, imu="RAW_IMU", loss=0.0, delay_s=0.3, clutter=0):
    """The streams of one boot, which arrive in bursts."""
    sample, random = Sampler(sortie), np.random.default_rng(sortie.seed)
    fast, usual, slow = sample(imu_hz), sample(min(imu_hz, 10)), sample(1)

    def stream(name, at, sender=(system, 1), **fields):
        arrivals_s = sortie.start_s + (np.ceil(at.t / delay_s) * delay_s if delay_s else at.t)
        stamps = {"time_usec": at["us"], "time_boot_ms": at["us"] // 1000}
        _, rows = mavlink_stream(name, 1e6 * arrivals_s, sender, **stamps, **fields)
        kept = random.random(len(rows)) >= loss
        return 1e6 * (sortie.start_s + at.t[kept]), rows[kept]

    scales = [1] * 6 if imu == "HIGHRES_IMU" else [1e3 / G] * 3 + [1e3] * 3
    names = zip(
        ("xacc", "yacc", "zacc", "xgyro", "ygyro", "zgyro"), ACCELERATIONS + RATES, scales, strict=True
    )
    velocity = {"vx": 100 * usual["north"], "vy": 100 * usual["east"], "vz": 100 * usual["down"]}
    wind = slow["wind_north"] + 1j * slow["wind_east"]
    return [
        stream(
            "HEARTBEAT",
            slow,
            type=MAV_TYPES[sortie.vehicle],
            autopilot=3,
            base_mode=128 * (slow["armed"] > 0.5),
        ),
        stream("HEARTBEAT", slow, (255, 190), type=6, autopilot=8),
        stream(imu, fast, **{field: fast[name] * scale for field, name, scale in names}),
        stream(
            "ATTITUDE",
            usual,
            roll=usual["roll"],
            pitch=usual["pitch"],
            yaw=np.angle(np.exp(1j * usual["yaw"])),
        ),
        stream("VFR_HUD", usual, airspeed=usual["airspeed"], alt=ELEVATION_M + usual["height"]),
        stream(
            "GLOBAL_POSITION_INT",
            usual,
            lat=1e7 * LATITUDE,
            lon=1e7 * LONGITUDE,
            relative_alt=1e3 * usual["height"],
            **velocity,
        ),
        stream("WIND", slow, direction=np.degrees(np.angle(-wind)), speed=np.abs(wind)),
        stream("VIBRATION", slow, vibration_z=slow["vibration"], clipping_0=slow["clipping"]),
        stream("SERVO_OUTPUT_RAW", usual, **{f"servo{n}_raw": usual[f"servo{n}"] for n in range(1, 5)}),
        *(stream("AHRS2", usual, roll=usual["roll"]) for _ in range(clutter)),
    ]


def write_streams(path, streams):
    return _write(path, b"", streams)


def write_tlog(path, sortie, **options):
    return write_streams(path, telemetry(sortie, **options))


def write_recording(path, sortie, imu_hz=50):
    samples = Sampler(sortie)(imu_hz)
    columns = {name: samples[name] for name in (*ACCELERATIONS, *RATES, "airspeed", "alpha", "beta")}
    write_table(path, {"time": samples.t + (sortie.start_s or 0), **columns})
    return path


WRITERS = {".bin": write_dataflash, ".log": write_dataflash_text, ".ulg": write_ulog, ".tlog": write_tlog}
WRITERS |= {".csv": write_recording, ".parquet": write_recording}


def write(path, sortie, **options):
    """In the format that the suffix names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return WRITERS[path.suffix.lower()](path, sortie, **options)
