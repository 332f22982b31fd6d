"""Scripted press fits of several qualities, for transfer.py's simulators to rank."""

from dvidia_sim.tasks.bundled.press_fit import Teacher


def Usual(task):
    return Teacher()


def Fast(task):
    return Teacher(pressing_m_s=0.06)


def Careless(task):
    return Teacher(aligned_m=0.005)


def Fussy(task):
    return Teacher(pressing_m_s=0.005, aligned_m=0.0)
