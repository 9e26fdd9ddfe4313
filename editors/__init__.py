"""Editors change crops. They know nothing of files, time or cameras."""
