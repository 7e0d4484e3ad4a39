"""Keras and TensorFlow, which read their settings from the environment as they load."""

import os

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # It gains little at these sizes, and prints a notice.
# Threads change the order of sums, so an exported model would not repeat its recorded scores to the last bit.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
os.environ.setdefault("TF_NUM_INTEROP_THREADS", "1")

import keras
import tensorflow as tf

tf.get_logger().setLevel("ERROR")  # It mistakes fitting several models for tracing one of them too often.

__all__ = ["keras", "tf"]
